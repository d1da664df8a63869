"""`sl.Server`: what `streamlearn serve` does, as an app for the user's own service."""

import copy
import logging
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from .. import _checks
from .._encoding.features import describe, plain_key
from .._estimators.tasks import Classifier
from .._runs import internals
from .._runs.families import Predictor, find_family, model_of
from .._runs.late.waiting import MAX_WAITING, Rules
from .._runs.listener import Listener
from .._runs.report.thresholds import costs_option
from .._text import label_text
from . import check_extra

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


class Server:
    """An ASGI app that predicts and learns, with the routes of `streamlearn serve`.

    Mount it in a Starlette or FastAPI service, or give it to any ASGI server. Who can reach it is
    then up to you. It needs the extra `serve`, and one process: it cannot be shared by workers.

    Args:
        model: an Auto, linear, kernel or neural model of one target, new or taught; or a
            `ConformalRegressor` around one. The server works on a copy.
        checkpoint: a file that keeps all that the server has acknowledged. If it exists, the
            server goes on from it. Then `model` must have the same options, but for costs.
        token: the bearer token that every request but one for /health must have.
        read_only: whether to refuse /learn. Then the checkpoint is only read.
        kinds: "number", "category", "date", "text" or "ignore", by feature. A feature that the
            model has not met otherwise takes the kind of its first value.
        wait_rows: hold every row while this many more are predicted, whenever its label comes.
        wait_seconds: or for this long, by the wall clock.
        default_label: the label of a row that got none in its wait. Without one, it is dropped.
        max_waiting: the most rows held, and the number of labelled ids that are remembered.

    Examples:
        >>> import streamlearn as sl
        >>> from starlette.applications import Starlette
        >>> from starlette.routing import Mount
        >>> with Server(sl.LinearClassifier()) as server:
        ...     app = Starlette(routes=[Mount("/fraud", server)])
    """

    def __init__(
        self,
        model: Any,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        token: str | None = None,
        read_only: bool = False,
        kinds: Mapping[str, str] | None = None,
        wait_rows: int | None = None,
        wait_seconds: float | None = None,
        default_label: Any = None,
        max_waiting: int = MAX_WAITING,
    ) -> None:
        check_extra()
        from .._runs.live.service import Service
        from .._runs.live.settings import Settings
        from .app import service_app
        from .guard import checked_token

        if not issubclass(type(model), Predictor) or find_family(model_of(model)) is None:
            raise TypeError(
                "model must be an Auto, linear, kernel or neural model of one target, "
                f"not {describe(model)}"
            )
        _checks.flag("read_only", read_only)
        token = None if token is None else checked_token(token, "token")
        label = label_type = None
        if default_label is not None:
            plain = plain_key(default_label, "default_label")
            _checks.require(not isinstance(plain, tuple), "default_label", plain, "a JSON value")
            label, label_type = label_text(plain), type(plain).__name__
        settings = Settings(
            checkpoint=None if checkpoint is None else os.fspath(checkpoint),
            late_labels=Rules(wait_rows, wait_seconds, label, max_waiting),
            label_type=label_type,
            kinds=dict(kinds or {}),
            read_only=read_only,
        )

        def check(saved: Predictor) -> None:
            if isinstance(model, Classifier) and isinstance(saved, Classifier):
                saved.costs = model.costs  # the one option that can change
            if difference := internals.difference(model, saved):
                raise ValueError(f"{checkpoint} holds another model, {difference}")

        self._service = Service(lambda: copy.deepcopy(model), check, settings, _Logger())
        self._app = service_app(self._service, token, is_local=False, costs=costs_option)

    @property
    def model(self) -> Any:
        """A copy of the model as it is now, to look into or to save."""
        return self._service.copy_of_predictor()

    def close(self) -> None:
        """Save the checkpoint and give it up. Nothing is lost if the process ends without this."""
        self._service.close()

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        await self._app(scope, receive, send)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Logger(Listener):
    def note(self, text: str) -> None:
        logging.getLogger("streamlearn").info("%s", text)

    def fault(self, text: str) -> None:
        logging.getLogger("streamlearn").error("%s", text)

    def skipped(self, problem: str) -> None:
        self.fault(f"Skipped {problem}")
