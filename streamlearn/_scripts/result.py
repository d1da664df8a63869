"""What `sl.train` returns."""

import html
import os
from typing import Any

from .._runs import summary
from .._runs.run import Run
from .._storage import atomic

CURE = "shuffle=True"


class TrainingResult:
    """The result of `streamlearn.train`.

    Printed, it is the summary that the command prints. A notebook shows it as its HTML report.

    Attributes:
        model: The trained model. With `interval`, it is the `ConformalRegressor` around that model.
        scores: What the command prints with `--json`, as a dict with `rows`, `error`, `baseline`,
            `metrics`, `risk` and more.
    """

    def __init__(self, run: Run, sources: list[str]) -> None:
        self._run, self._sources = run, [str(source) for source in sources]
        self.model: Any = run.annotated_model()
        self.scores: dict[str, Any] = run.results() | {"warning": summary.warning(run, CURE)}

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the scores and plots as one HTML page, which needs no other file.

        Args:
            path: The file to write.
        """
        atomic.write(path, self._page().encode())

    def __str__(self) -> str:
        return "\n".join([*self._run.schema.describe(), *summary.describe(self._run, CURE)])

    def __repr__(self) -> str:
        return f"<{summary.headline(self._run)[0]} {summary.running_error(self._run.metrics)}>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 60em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self._page())}"></iframe>'

    def _page(self) -> str:
        from .._runs import report

        if not self._run.learned:
            raise ValueError("there is no report, as no row has been learned")
        return report.page(self._run, self._sources, CURE, report.thresholds.costs_option)
