"""What `sl.train` returns."""

import html
import os
from typing import Any

from .._runs import summary
from .._runs.run import Run
from .._storage import atomic

CURE = "shuffle=True"


class TrainingResult:
    """A finished run. Printed, it is the command's summary, and in a notebook its report.

    Attributes:
        model: the trained model; with `interval`, the `ConformalRegressor` around it.
        scores: what the command prints with `--json`: `rows`, `error`, `baseline`, `metrics`,
            `risk` and the rest.
    """

    def __init__(self, run: Run, sources: list[str]) -> None:
        self._run, self._sources = run, [str(source) for source in sources]
        self.model: Any = run.annotated_model()
        self.scores: dict[str, Any] = run.results() | {"warning": summary.warning(run, CURE)}

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the page of scores and plots, as one HTML file that needs nothing else."""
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
        return report.page(self._run, self._sources, CURE, _cost_setting)


def _cost_setting(label: Any, cost: float) -> str:
    return f"costs={{{label!r}: {cost:g}}}"
