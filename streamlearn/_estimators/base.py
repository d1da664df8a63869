"""What every estimator shares."""

import copy
import dataclasses
import os
from typing import TYPE_CHECKING, Any, Self

from river import base

from .._docstrings import inherit_docs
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
        """Return a new model with the same options, or a copy with all that this one has learned.

        Args:
            new_params: Options to change, such as `{"radius": 3}`.
            include_attributes: Whether to keep what the model has learned. That holds only under
                the options it was learned with, so then only `costs` can change.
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
        """Learn one row. A bad row raises an error, and leaves the model unchanged.

        Args:
            x: The row, as a dict of features by name. A value is a number, a string (a category), a
                date or datetime, or `None` if it is missing.
            y: Its label, or its target value.
            w: Its sample weight, which multiplies its loss. A row of weight 0 is not learned.
        """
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
        """Learn many rows in order, as `learn_one` would, up to rounding.

        If any row is bad, it raises an error and learns none of them.

        Args:
            X: The rows: a NumPy array, a pandas, polars or Arrow frame, a SciPy sparse matrix or a
                list of dicts. Column `j` of an array is the feature named `j`.
            y: A label or target for each row. A multi-target model takes a frame, a two-dimensional
                array, a dict of columns or a list of dicts.
            w: A sample weight for each row, or `None` for 1.
        """
        many.learn(self._engine, X, y, w, log=None)

    @inherit_docs(learn_many)
    def predict_many(self, X: Any) -> Any:
        """Predict each row, as `predict_one` would.

        Returns:
            A pandas Series if X is a pandas frame, and otherwise an array.
        """
        return self._predictions(X, many.predict(self._engine, X))

    @inherit_docs(learn_many)
    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Predict each row and then learn it, in order.

        Returns:
            Each row's prediction from just before it was learned, as `predict_many` gives them.
        """
        return self._predictions(X, many.learn(self._engine, X, y, w, many.ResultLog()))

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        raise NotImplementedError

    @inherit_docs(learn_one)
    def explain_one(self, x: Row) -> dict[Any, Any]:
        """Split the row's score into a share for each feature, and a base value.

        The score is a regressor's prediction (under the Poisson loss, its logarithm), or the
        log-odds of `classes[1]`. A share is measured from the feature's usual values, or for a word
        or an id from its absence. A linear model's shares are exact, and a cross has its own, named
        like `"user × item"`. Other models' shares are sampled Shapley values.

        Returns:
            The shares by feature name, with the base value under `"<intercept>"`. They sum to the
                score. With over two classes, or several targets, there is such a dict for each.
        """
        with self._engine.lock:
            return self._by_class(self._shares(x))

    @inherit_docs(learn_one)
    def debug_one(self, x: Row, decimals: int = 5) -> str:
        """Return `explain_one` as a table, the largest share first. River's pipelines show it too.

        Args:
            decimals: The number of decimal places to show.
        """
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
        """Return a frozen copy that predicts with only the last iterate, or only the average.

        Args:
            which: "last", or "average" for the average that the option `average` names, by default
                the polynomial one. A model with `average="last"` keeps no average.

        Returns:
            A predictor that cannot learn. Its `progressive_loss` is its own test-then-train loss.
        """
        return Iterate(self, which)

    @property
    def n_learned(self) -> int:
        """The number of rows that the model has learned."""
        return self._engine.n_learned

    @property
    def risk(self) -> RiskReport:
        """The model's online risk, with a certified lower bound on the best risk in its ball."""
        with self._engine.lock:
            return report(self._engine.settled())

    @property
    def risk_history(self) -> list[RiskReport]:
        """Earlier values of `risk`, oldest first, ending with the present one.

        One is kept at each of the first 16 rows, and then at 8 rows in each doubling of the stream.
        They are saved with the model. Each names the `predictors` as they are now.
        """
        with self._engine.lock:
            return history(self._engine.settled())

    def plot_risk(self, ax: "Axes | None" = None) -> "Axes":
        """Plot `risk_history`: the online risk, its lower bound, their gap and 6GDR/√n.

        Args:
            ax: The Matplotlib axes to draw on, or `None` for a new figure.

        Returns:
            The axes.
        """
        from .display import plot_risk

        return plot_risk(self.risk_history, ax)

    def _repr_html_(self) -> str:
        from .display import card

        options = self._options().items()
        chosen = (f"{k}={v!r}" for k, v in options if v not in (getattr(type(self), k), []))
        call = f"{type(self).__name__}({', '.join(chosen)})"
        return card(call, self.n_learned, self.risk_history)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's whole state to a file, which `streamlearn.load` reads.

        Args:
            path: The file. It is replaced atomically, so a crash leaves the old one or the new one.
        """
        from .._storage.models import save  # here, so that a first prediction does not wait for it

        save(self, path)
