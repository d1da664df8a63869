"""What every estimator shares."""

import copy
import dataclasses
import os
from typing import Any, Self

from river import base

from .._storage.trees import Tree
from . import many
from .engine import Engine, Row
from .options import LossParameters, declared_features
from .risk import RiskReport, report
from .specs import ModelSpec, Task


class Estimator(base.Estimator):
    """Options are fixed at construction; `clone` makes a new model with other ones."""

    _engine: Engine

    def __post_init__(self) -> None:
        vars(self).update(declared_features(self))
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        self._given = {field.name: copy.copy(getattr(self, field.name)) for field in fields}
        task = Task(
            classifies=isinstance(self, base.Classifier),
            has_named_targets=isinstance(self, base.MultiTargetRegressor),
            parameters=LossParameters._of(self),
        )
        self._engine = Engine(self._spec(task))

    def _spec(self, task: Task) -> ModelSpec:
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return dict(self._given)

    def _state(self) -> Tree:
        return self._engine.to_tree()

    def _restore(self, state: Tree) -> None:
        self._engine.restore(state)

    def _as_label(self, y: Any) -> Any:
        """The label that `learn_one` would take y for."""
        return self._engine.vocabulary.records.label(y, self._engine.codec.index)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        """A new model, with these options changed. Or a copy of this one, with all it has learned.

        What was learned holds only under the options that it was learned with, so a copy cannot
        have others.
        """
        changes: dict[str, Any] = dict(new_params or {})
        for name, value in changes.items():
            if isinstance(value, tuple) and not value:  # River's `clone` fails on it
                changes[name] = []
        blank = super().clone(changes)
        if not include_attributes:
            return blank
        for name in changes:
            if blank._given[name] != self._given[name]:
                raise ValueError(
                    f"{name} cannot change in a model that keeps what it has learned; "
                    "leave out include_attributes to start afresh"
                )
        return copy.deepcopy(self)

    def __copy__(self) -> Self:
        """A shallow copy would share the state, and so teach the original."""
        return copy.deepcopy(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_engine" in vars(self) and name in self._given:
            raise AttributeError(f"{name} cannot change; use model.clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row, with sample weight `w`. Bad input raises, and changes nothing."""
        engine = self._engine
        with engine.lock:
            assembly = engine.assembly
            learn = assembly.learn_row  # CPython calls a local sooner than a would-be method
            if status := learn(x, y, w):
                engine.finish_learning(status, x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Exactly `learn_one` on each row in turn, except that a bad row refuses them all.

        X is an array, a pandas, polars or Arrow frame, a SciPy sparse matrix or a list of dicts.
        """
        many.learn(self._engine, X, y, w, log=None)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row: a pandas Series for a pandas frame, or else an array."""
        return self._predictions(X, many.predict(self._engine, X))

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows, and return for each the prediction from just before it was learned."""
        return self._predictions(X, many.learn(self._engine, X, y, w, many.ResultLog()))

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        raise NotImplementedError

    @property
    def n_learned(self) -> int:
        """The rows learned, ever."""
        return self._engine.n_learned

    @property
    def risk(self) -> RiskReport:
        """The online risk, with a certified lower bound on the best risk in the ball."""
        with self._engine.lock:
            assembly = self._engine.settled()
            return report(assembly.learner.certified(), assembly.loop)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file, atomically. `streamlearn.load` reads it."""
        from .._storage.models import save  # here, so that a first prediction does not wait for it

        save(self, path)
