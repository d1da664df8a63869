"""What every estimator shares."""

import copy
import dataclasses
import os
from typing import TYPE_CHECKING, Any, Self

from river import base

from .._storage.trees import Tree
from . import explain, many, shapley
from .engine import Engine, Row
from .iterate import Iterate
from .options import LossParameters, declared_names
from .risk import RiskReport, history, report
from .specs import ModelSpec, Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Estimator(base.Estimator):
    """Options but `costs` are fixed at construction; `clone` makes a new model with other ones."""

    _engine: Engine

    def __post_init__(self) -> None:
        vars(self).update(declared_names(self))
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        self._given = {field.name: copy.copy(getattr(self, field.name)) for field in fields}
        task = Task(
            classifies=isinstance(self, base.Classifier),
            has_named_targets=isinstance(self, base.MultiTargetRegressor),
            parameters=LossParameters._of(self),
            known_classes=self._given.get("known_classes", []),
        )
        self._engine = Engine(self._spec(task))

    def _spec(self, task: Task) -> ModelSpec:
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return dict(self._given)

    def _fixed_options(self) -> dict[str, Any]:
        """Those that what it learns depends on."""
        return {k: v for k, v in self._given.items() if k not in self._mutable_attributes}

    def _state(self) -> Tree:
        return self._engine.to_tree()

    def _restore(self, state: Tree) -> None:
        self._engine.restore(state)

    def _note_late_labels(self) -> None:
        """Its rows are served some time before it learns them, so it cannot judge what was."""
        with self._engine.lock:
            self._engine.assembly.loop.served_loss.has_late_labels = True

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
        for name in changes.keys() - self._mutable_attributes:
            if blank._given[name] != self._given[name]:
                raise ValueError(
                    f"{name} cannot change in a model that keeps what it has learned; "
                    "leave out include_attributes to start afresh"
                )
        twin = copy.deepcopy(self)
        for name in changes.keys() & self._mutable_attributes:
            setattr(twin, name, changes[name])
        return twin

    def __copy__(self) -> Self:
        """A shallow copy would share the state, and so teach the original."""
        return copy.deepcopy(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_engine" in vars(self) and name in self._given and name not in self._mutable_attributes:
            raise AttributeError(f"{name} cannot change; use model.clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row, with sample weight `w`. Bad input raises, and changes nothing."""
        engine = self._engine
        assembly = engine.assembly  # it owns the memory that the call works on
        learn = assembly.learn_row  # CPython calls a local sooner than a would-be method
        if engine.is_shared:
            with engine.lock:
                if status := engine.assembly.learn_row(x, y, w):
                    engine.finish_learning(status, x, y, w)
        elif status := learn(x, y, w, engine.sole_thread):
            with engine.lock:
                engine.finish_learning(status, x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """`learn_one` on each row in turn, up to rounding, but a bad row refuses them all.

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

    def explain_one(self, x: Row) -> dict[Any, Any]:
        """Each feature's share of the score, which they sum to with the key `"<intercept>"`.

        The score is the prediction, or the log-odds of `classes[1]`, or under the Poisson loss the
        prediction's logarithm. With more classes, or with named targets, there is a dict for each.

        A share is measured from the feature's usual values, or for a word or an id from its
        absence. A linear model's shares are exact, and a cross has its own, named like
        `"user × item"`. Other models' are estimates of Shapley values.
        """
        with self._engine.lock:
            return self._by_class(self._shares(x))

    def debug_one(self, x: Row, decimals: int = 5) -> str:
        """`explain_one` as a table, the largest share first. River's pipelines show it too."""
        shares = self.explain_one(x)
        if not isinstance(shares.get(explain.INTERCEPT, {}), dict):
            shares = {self._scored_name(): shares}
        return "\n\n".join(explain.table(own, x, name, decimals) for name, own in shares.items())

    def _scored_name(self) -> Any:
        """The class that a single score speaks for, if any."""
        names = self._engine.codec.sorted_names()
        return names[1] if len(names) == 2 else None

    def _shares(self, x: Row) -> list[dict[Any, float]]:
        return shapley.shares(self._engine, x)

    def _by_class(self, for_each_score: list[Any]) -> Any:
        if len(for_each_score) == 1:
            return for_each_score[0]
        return dict(zip(self._engine.codec.names, for_each_score, strict=True))

    def iterate(self, which: str) -> Iterate:
        """A frozen predictor: the "last" iterate, or the "average" of the iterates.

        Its `progressive_loss` is the test-then-train loss that it would have had, served alone.
        """
        return Iterate(self, which)

    @property
    def n_learned(self) -> int:
        """The rows learned, ever."""
        return self._engine.n_learned

    @property
    def risk(self) -> RiskReport:
        """The online risk, with a certified lower bound on the best risk in the ball."""
        with self._engine.lock:
            return report(self._engine.settled())

    @property
    def risk_history(self) -> list[RiskReport]:
        """`risk` as it was at eight rows in each doubling of the stream, and then as it is now.

        It is saved with the model. Each report names the `predictors` as they are now.
        """
        with self._engine.lock:
            return history(self._engine.settled())

    def plot_risk(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `risk_history` on these Matplotlib axes, or in a new figure, and return the axes."""
        from .display import plot_risk

        return plot_risk(self.risk_history, ax)

    def _repr_html_(self) -> str:
        from .display import card

        options = self._options().items()
        chosen = (f"{k}={v!r}" for k, v in options if v not in (getattr(type(self), k), []))
        call = f"{type(self).__name__}({', '.join(chosen)})"
        return card(call, self.n_learned, self.risk_history)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file, atomically. `streamlearn.load` reads it."""
        from .._storage.models import save  # here, so that a first prediction does not wait for it

        save(self, path)
