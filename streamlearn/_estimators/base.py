"""What every estimator shares."""

import copy
import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

from river import base

from . import many
from .designs import Design
from .engine import Engine
from .options import feature_names
from .risk import RiskReport, report

Row = Mapping[Any, Any]


class Estimator(base.Estimator):
    """Options are fixed at construction; `clone` makes a new model with other ones."""

    _engine: Engine
    categorical: Any

    def __post_init__(self) -> None:
        self.categorical = feature_names(self.categorical)
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        self._given = {field.name: copy.copy(getattr(self, field.name)) for field in fields}
        self._engine = Engine(self._design())

    def _design(self) -> Design:
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return self._given

    def _state(self) -> dict[str, Any]:
        return self._engine.to_tree()

    def _restore(self, state: dict[str, Any]) -> None:
        self._engine.restore(state)

    def __copy__(self) -> Self:
        """A shallow copy would share the state, and so teach the original."""
        return copy.deepcopy(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_engine" in vars(self) and name in self._options():
            raise AttributeError(f"{name} cannot change; use model.clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row, with sample weight `w`. Bad input raises, and changes nothing."""
        engine = self._engine
        with engine.lock:
            learn = engine.learn_dict
            if status := learn(x, y, w):
                engine.finish_learning(status, x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Exactly `learn_one` on each row in turn, except that a bad row refuses them all.

        X is an array, a pandas, polars or Arrow frame, a SciPy sparse matrix or a list of dicts.
        """
        many.learn(self._engine, X, y, w, serves=False)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row: a pandas Series for a pandas frame, or else an array."""
        return self._predictions(X, many.predict(self._engine, X))

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows, and return for each the prediction from just before it was learned."""
        return self._predictions(X, many.learn(self._engine, X, y, w, serves=True))

    def _predictions(self, X: Any, served: list[Any]) -> Any:
        raise NotImplementedError

    @property
    def n_learned(self) -> int:
        """The rows learned, ever."""
        return self._engine.n_learned

    @property
    def risk(self) -> RiskReport:
        """The online risk, with a certified lower bound on the best risk in the ball."""
        engine = self._engine
        with engine.lock:
            return report(engine.head.space(), engine.pipeline.progress, engine.n_learned)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file, atomically. `streamlearn.load` reads it."""
        from .._storage.models import save

        save(self, path)
