"""What the row loop needs of a learner, and the plain one: a feature map, a space, and SGD."""

from typing import ClassVar, NamedTuple, Self

from ..._jit.arrays import F64x2, zero_vectors
from ..._jit.compiler import assume, inlined
from ..._jit.struct import interpretable
from ..maps.feature_map import FeatureMap
from ..prediction import Prediction
from ..rows.example import Example
from ..serving import Mix
from ..sgd import Sgd
from ..spaces.space import Space
from ..state import Sizes, State, saved, scratch
from .jobs import Jobs


class Predictor(NamedTuple):
    """One θ within a learner."""

    learner: "SgdLearner"
    bandwidth: float | None = None  # of its kernel, in scaled units
    has_learned_distance: bool = False
    is_asleep: bool = False
    has_gaps: bool = False  # whether it has skipped rows


class Learner(State):
    """Predicts and learns examples.

    The loop calls `look_ahead` on a block of them, then for each `evaluate` and, if `has_room`,
    `learn`. Those, `served` and `first` are compiled. A method that `FeatureMap` has too means the
    same.

    Upkeep falls due when `has_room` fails, and `with_room` then does it. If that is slow, it
    `has_work_ahead` on the rows before, after each of which the engine may call `work_ahead`.
    """

    may_sleep: ClassVar[bool] = True  # as a member of a mixture

    def evaluate(self, example: Example) -> None:
        """Write the scores of `served()`."""
        raise NotImplementedError

    def learn(self, example: Example) -> None:
        """Learn the example just evaluated, and leave its loss in `served()`."""
        raise NotImplementedError

    def served(self) -> Prediction:
        raise NotImplementedError

    def first(self) -> "SgdLearner":
        """`leader`, for compiled code."""
        raise NotImplementedError

    def look_ahead(self, block: list[Example]) -> None:
        raise NotImplementedError

    def has_room(self, width: int) -> bool:
        raise NotImplementedError

    def make_room(self, width: int) -> None:
        """Grow a draft, for the `with_room` that is here."""
        raise NotImplementedError

    def with_room(self, width: int, jobs: Jobs) -> Self:
        """A learner that `has_room`, to take this one's place. They share what needs no change."""
        if self.has_room(width):
            return self
        draft = self.draft()
        draft.make_room(width)
        return draft

    @interpretable
    def has_work_ahead(self) -> bool:
        return False

    def work_ahead(self, jobs: Jobs) -> None:
        """Advance a job that `with_room` will finish. That may spoil the last row's prediction."""

    def compile_upkeep(self) -> None:
        """Compile or load the entry points that `with_room` will ever need. It changes nothing."""

    def resize(self, n_coordinates: int) -> None:
        raise NotImplementedError

    def add_score(self) -> None:
        """Take in a new class or target."""
        raise NotImplementedError

    def gradient_factor(self) -> F64x2 | None:
        """F, by coordinate, with F Fᵀ proportional to the mean of ∇f ∇fᵀ, if it keeps that."""
        return None

    def predictors(self) -> list[Predictor]:
        raise NotImplementedError

    def leader(self) -> "SgdLearner":
        """The first predictor's, which the risk report is about."""
        return self.predictors()[0].learner

    def feature_maps(self) -> list[FeatureMap]:
        """The predictors'. Growth asks for these often, and `predictors` is slow."""
        raise NotImplementedError


class SgdLearner(Learner, saved_as="sgd_learner"):
    """f(x) = ⟨θ, φ(x)⟩. It is convex in θ, so its ledger is a certificate."""

    has_certificate: ClassVar[bool] = True

    feature_map: FeatureMap = saved()
    space: Space = saved()
    sgd: Sgd = saved()
    mix: Mix = saved()

    prediction: Prediction = scratch()

    def __init__(self, feature_map: FeatureMap, space: Space, sgd: Sgd, mix: Mix) -> None:
        space.resize(feature_map.size)
        super().__init__(feature_map=feature_map, space=space, sgd=sgd, mix=mix)

    @inlined
    def evaluate(self, example: Example) -> None:
        self.space.dot(self.feature_map.map(example))
        self.mix.serve(self.space, self.sgd.prior, self.prediction)

    @inlined
    def learn(self, example: Example) -> None:
        # The branches are alike, but the first is compiled without its loops over the scores.
        if self.has_one_score():
            self.judge_and_step(example)
        else:
            self.judge_and_step(example)

    @inlined
    def judge_and_step(self, example: Example) -> None:
        theta, sgd = self.space, self.sgd
        self.prediction.judge(sgd.loss, example)
        self.mix.learn(theta, sgd, self.prediction, example)
        sgd.average.before_step(theta)
        sgd.step(theta, self.feature_map.observe(example), example, self.prediction)

    @inlined
    def has_one_score(self) -> bool:
        if len(self.space.scores) != 1:
            return False
        assume(len(self.space.last) == 1)
        assume(len(self.space.mean) == 1)
        assume(len(self.sgd.prior.offsets) == 1)
        assume(len(self.sgd.prior.weights) == 2)
        assume(len(self.prediction.mean) == 1)
        assume(len(self.sgd.gradient) == 1)
        assume(len(self.sgd.scores) == 1)
        assume(len(self.prediction.scores) == 1)
        return True

    @inlined
    def served(self) -> Prediction:
        return self.prediction

    @inlined
    def first(self) -> "SgdLearner":
        return self

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        self.feature_map.look_ahead(block)

    @interpretable
    def has_room(self, width: int) -> bool:
        return self.feature_map.has_room(width)

    def make_room(self, width: int) -> None:
        self.feature_map.make_room(width)
        self.space.resize(self.feature_map.size)

    def resize(self, n_coordinates: int) -> None:
        self.feature_map.resize(n_coordinates)
        self.space.resize(self.feature_map.size)

    def add_score(self) -> None:
        loss = self.sgd.loss
        is_shared = loss.classifies and self.space.n_scores == 1
        split_share = loss.split_share if is_shared else None
        self.space.add_score(split_share)
        self.sgd.prior.add_score(split_share)
        self.sgd.restart_ledger(self.space)
        self.rebuild()

    def rebuild(self) -> None:
        self.prediction = Prediction(self.space.n_scores)
        self.sgd.scores, self.sgd.gradient = zero_vectors(2, self.space.n_scores)

    def check(self, sizes: Sizes) -> None:
        self.space.check_size(self.feature_map.size)

    def predictors(self) -> list[Predictor]:
        return [Predictor(self)]

    def feature_maps(self) -> list[FeatureMap]:
        return [self.feature_map]

    def served_coefficients(self, columns: slice | list[int] = slice(None)) -> F64x2:
        """These columns of the θ that is served."""
        last, mean = self.space.coefficients(columns)
        return mean + self.mix.share * (last - mean)
