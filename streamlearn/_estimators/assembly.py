"""A model's parts, wired together, and the ways in which they grow."""

import copy
import math
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from .._core import defaults
from .._core.learners.folding import fold
from .._core.learners.jobs import Jobs
from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.learner import Learner
from .._core.learners.mixture import Mixture
from .._core.maps.feature_map import FeatureMap
from .._core.maps.fourier import FourierMap
from .._core.maps.points import Points
from .._core.rows.dict_reader import LOADED, DictReader
from .._core.rows.loop import NEVER, RowLoop, Status
from .._core.rows.name_cache import NameCache
from .._encoding.features import Feature
from .._encoding.outcomes import Codec
from .._encoding.vocabulary import Vocabulary
from .._jit.struct import machine_code, once_a_type
from .budget import Budget
from .specs import ModelSpec
from .warmup import BandwidthWarmup, Sample, as_points


class Assembly:
    """Everything in a model that growth replaces.

    Compiled code trusts these parts to fit each other, which they do not halfway through a change.
    So the methods that change them are for a `draft`, which the engine then puts in place.
    A draft shares the learner, most of which seldom changes, until a method has to change that.

    Attributes:
        distance: the typical one between rows, from which the bandwidth was picked.
        n_coordinates: that the parts have room for.
        passing: the new features of the rows in hand, with their coordinates. Those that are only
            predicted never join the vocabulary.
        affordable: the number of features past which the budget has new ones hashed.
        plain_room: up to how many features, and numbers, the vocabulary can grow by itself.
        jobs: the learner's upkeep that is under way.
        predict_row, learn_row: the loop's methods for one row, as machine code.
            A caller without the lock gives them the engine's `sole_thread` as well.
    """

    # Slots keep a draft's attributes as quick to read as the original's.
    __slots__ = (
        *("spec", "vocabulary", "codec", "distance", "warmup", "loop", "learner"),
        *("n_coordinates", "width", "passing", "unknown", "plain_row", "uses_keys"),
        *("budget", "affordable", "plain_room", "jobs", "name_cache"),
        *("predict_row", "learn_row", "_find_probabilities", "__weakref__"),
    )

    predict_row: Callable[..., float]
    learn_row: Callable[..., int]
    _find_probabilities: Callable[[], None] | None

    def __init__(
        self,
        spec: ModelSpec,
        vocabulary: Vocabulary,
        codec: Codec,
        distance: float,
        warmup: BandwidthWarmup | None,
        saved: tuple[RowLoop, Learner] | None = None,
    ) -> None:
        """Without `saved` parts, it has room for the features and names but has learned nothing."""
        self.spec, self.vocabulary, self.codec = spec, vocabulary, codec
        self.distance, self.warmup = distance, warmup
        self.passing: Mapping[Feature, int] = {}
        self.unknown: list[str] = []  # where the compiled reader lists new names
        self.plain_row: dict[Any, Any] = {}
        self.jobs, self.name_cache = Jobs(), NameCache.of(len(vocabulary.numbers))
        self.n_coordinates, self.width = vocabulary.n_coordinates(), 0
        if saved:
            self.loop, self.learner = saved
            self.loop.reserve_results(self.learner.leader().space.n_scores)
        else:
            self._start_afresh()
        self.budget = Budget.of(self.learner, vocabulary)
        self._add_scores(len(codec.names))
        self._wire()

    @property
    def n_learned(self) -> int:
        return self.loop.scaler.n_rows

    @property
    def n_scores(self) -> int:
        return len(self.loop.result)

    def draft(self) -> Self:
        """It shares the reader, until a change that bears on that wires the parts afresh."""
        twin = copy.copy(self)
        twin.loop = self.loop.draft()
        twin._unbind()
        return twin

    def rewired(self) -> Self:
        """A draft for a vocabulary whose meanings have changed."""
        twin = self.draft()
        twin._wire()
        return twin

    def work_ahead(self) -> None:
        """Do a slice of any upkeep that is near. That changes no result."""
        self.loop.is_evaluated = False
        self.learner.work_ahead(self.jobs)

    # One row. These change nothing but scratch space, and what one compiled call learns.

    def made_plain(self, x: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """A record's plain row, in the dict that the compiled reader knows to be one."""
        row = self.vocabulary.records.row(x)
        self.plain_row.clear()
        self.plain_row.update(row)
        return self.plain_row

    def predict(self, entries: Mapping[int, float]) -> float:
        self.loop.block[0].row.load(list(entries), list(entries.values()))
        return self.predict_row(LOADED)

    def probabilities(self) -> list[float]:
        """Of the classes, for the row just predicted."""
        find = self._find_probabilities or self._bind_probabilities()
        find()
        return self.loop.probabilities.tolist()

    def learn(self, sample: Sample) -> int:
        example = self.loop.block[0]
        example.row.load(sample.coordinates, sample.values)
        example.label, example.weight = sample.label, sample.weight
        example.raw_target[:] = sample.targets
        return self.learn_row(LOADED, None, None)

    def introduce(self, features: Mapping[Feature, int]) -> None:
        """Say which features are about to use these coordinates, beyond the vocabulary's."""
        self.passing = features
        if self.uses_keys and features:
            self._identify(self.learner.feature_maps(), features)

    def is_within_budget(self) -> bool:
        """A model from a release that had no budget may not be, and is then not held to it."""
        return self.vocabulary.size <= self.budget.most_features(self.n_scores)

    def scores_with(self, n_new_names: int) -> int:
        """The number of scores, were this many classes or targets to be added."""
        return self.codec.n_scores(len(self.codec.names) + n_new_names)

    def affordable_by_row(self, arrivals: list[int]) -> list[tuple[int, int]]:
        """`affordable` at first, and after each of these rows, which bring a class or a target."""
        starts = enumerate([0, *(row + 1 for row in arrivals)])
        return [(row, self.budget.affordable(self.scores_with(n))) for n, row in starts]

    def coordinates_for(self, n_new: int, n_new_names: int) -> int:
        """The room to have for this many more features. Near the budget, little of it is spare."""
        room, needed = self.n_coordinates, self.vocabulary.n_coordinates(n_new)
        if needed > room and not self.vocabulary.size:
            room = needed  # the first row often has all the features
        elif needed > room:
            room = needed + max(needed // 2, min(3 * needed, 2**14))
        elif not n_new_names:
            return room
        most = self.vocabulary.stride * self.budget.most_features(self.scores_with(n_new_names))
        return room if room <= most // 2 else min(room, needed + needed // 32)

    def is_upkeep_due(self) -> bool:
        """Whether `make_room` has something to do."""
        return self.loop.wanted_width > 0 or self.is_fold_due()

    def is_fold_due(self) -> bool:
        return self.n_learned >= self.loop.pause_at and not self.loop.n_queued

    # Growth, for a draft.

    def reserve_rows(self, width: int, n_rows: int = 1) -> None:
        """Make space for `n_rows` at once, of under `width` entries each."""
        self.width = width
        self.loop.reserve_rows(width, n_rows)
        self._wire()

    def reserve_features(self, n_coordinates: int, n_numbers: int) -> None:
        if n_coordinates != self.n_coordinates:
            self.n_coordinates = n_coordinates
            self._draft_learner().resize(n_coordinates)
        self._reserve_scales(n_numbers)
        self.name_cache = NameCache.of(min(n_numbers, n_coordinates // self.vocabulary.stride))
        self._wire()

    def add_names(self, names: list[Any]) -> None:
        """Take in classes, or targets."""
        self.codec = self.codec.with_names(names)
        self._add_scores(len(self.codec.names))
        self._wire()

    def drop_members(self, n_scores: int) -> None:
        """Keep only a mixture's first member, if the others cannot serve this many classes."""
        mixture, is_too_many = self.learner, n_scores > defaults.AUTO_CLASSES
        if is_too_many and isinstance(mixture, Mixture) and len(mixture.members) > 1:
            self.learner, self.jobs = mixture.with_members(mixture.members[:1]), Jobs()
            self._wire()

    def make_room(self) -> None:
        """Grow the history, or grow, thin or fold the learner, as the loop has asked.

        Only a fold needs a draft. Otherwise each line leaves a whole model, and may be run again.
        """
        _compile_upkeep(self.learner)
        self.loop.history.make_room()
        if self.is_fold_due():
            self.fold()
        else:
            self._unbind()
            self.learner = self.learner.with_room(self.loop.wanted_width, self.jobs)
        self.loop.wanted_width = 0

    def fold(self) -> None:
        """Hand an expansion over to random features."""
        machine = self._draft_learner()
        assert isinstance(machine, KernelMachine)
        feature_map = self.spec.random_features(machine.points.unit)
        feature_map.resize(self.n_coordinates)
        self._identify_all([feature_map])
        self.learner = fold(machine, feature_map, self.loop.scaler.intercept)
        self._note_origin(machine.points)
        self._wire()

    def pick_bandwidth(self) -> None:
        """Pick it from the warm-up's rows, and learn them again."""
        assert self.warmup
        samples, old = self.warmup.samples, self.loop
        served = self.learner.leader().sgd.ledger.served
        self.distance, is_final = self.warmup.median_distance(old.scaler)
        self.warmup = None if is_final else BandwidthWarmup(samples)
        self._start_afresh()
        self.loop.reserve_rows(max(len(sample.values) for sample in samples), 1)
        self._add_scores(len(self.spec.task.known_classes))
        self._wire()
        for sample in samples:
            self._add_scores(max(sample.label + 1, len(sample.targets)))
            while self.learn(sample) == Status.NO_ROOM:
                self.make_room()
            if self.is_upkeep_due():
                self.make_room()
        self._add_scores(len(self.codec.names))
        self._note_origin(as_points(samples, self.n_coordinates))
        self.loop.block = old.block
        # What was served, and reported, stays as it was.
        self.loop.served_loss, self.loop.history = old.served_loss, old.history
        self.learner.leader().sgd.ledger.served = served

    def _note_origin(self, rows: Points) -> None:
        """Tell random features where the rows lie. Scaled ones lie around 0."""
        feature_map = self.learner.leader().feature_map
        if isinstance(feature_map, FourierMap) and not self.spec.scales_features:
            feature_map.origin = rows.typical()

    def _draft_learner(self) -> Learner:
        """Replace the learner by one that may be changed. The jobs were for the old one."""
        self._unbind()
        self.learner, self.jobs = self.learner.draft(), Jobs()
        return self.learner

    def _start_afresh(self) -> None:
        self.learner, self.jobs = self.spec.learner(self.distance), Jobs()
        self.learner.resize(self.n_coordinates)
        self.loop = self.spec.loop(self.learner)
        self._reserve_scales(self.vocabulary.n_scaled)
        self._identify_all(self.learner.feature_maps())

    def _identify_all(self, maps: list[FeatureMap]) -> None:
        if any(own.uses_keys for own in maps):
            free = range(self.vocabulary.n_coordinates(), self.n_coordinates)
            self._identify(maps, {f: j for f, j in self.passing.items() if j in free})
            self._identify(maps, dict(iter(self.vocabulary)))

    def _identify(self, maps: list[FeatureMap], features: Mapping[Feature, int]) -> None:
        """A feature's key is its digest, and that of its presence the digest's neighbour."""
        offsets = np.arange(stride := self.vocabulary.stride)
        firsts = np.array(list(features.values()), np.int64) // stride * stride
        digests = np.array([feature.digest(self.spec.seed) for feature in features], np.uint64)
        keys = digests[:, None] ^ offsets.astype(np.uint64)
        for feature_map in maps:
            feature_map.identify((firsts[:, None] + offsets).ravel(), keys.ravel())

    def _reserve_scales(self, n_numbers: int) -> None:
        if self.spec.scales_features:
            moments = self.loop.scaler.features
            if len(moments.table) != self.n_coordinates // 2:
                moments.resize(self.n_coordinates // 2)
            moments.reserve_seeds(n_numbers)

    def _add_scores(self, n_names: int) -> None:
        if self.n_scores < self.codec.n_scores(n_names):
            self._draft_learner()
        while self.n_scores < self.codec.n_scores(n_names):
            self.drop_members(self.n_scores + 1)
            self.learner.add_score()
            self.loop.resize_outcomes(self.learner.leader().space.n_scores)

    def _wire(self) -> None:
        """Work out afresh all that follows from the parts."""
        spec, vocabulary, loop = self.spec, self.vocabulary, self.loop
        maps = self.learner.feature_maps()
        self.uses_keys = any(own.uses_keys for own in maps)
        sees_unknown = (
            any(own.sees_unknown_features for own in maps) and not loop.scaler.marks_novel
        )
        n_features = self.n_coordinates // vocabulary.stride - 1
        self.affordable = self.budget.affordable(self.scores_with(0))
        n_features = min(n_features, vocabulary.max_features, self.affordable)
        n_features = 0 if self.uses_keys or vocabulary.is_hashing else n_features
        n_numbers = loop.scaler.features.capacity if spec.scales_features else NEVER
        self.plain_room = min(n_features, spec.most_features), n_numbers

        will_fold = spec.fold_after and isinstance(self.learner, KernelMachine)
        loop.pause_at = spec.fold_after if will_fold else NEVER
        loop.prepare_for(self.learner)
        loop.reader = reader = DictReader(
            self.name_cache, largest=vocabulary.largest, **vocabulary.tables()
        )
        reader.skips_unknown = not (sees_unknown or vocabulary.is_hashing)
        if not (self.warmup or vocabulary.records.missing_numbers):  # Python must see those rows
            meanings = vocabulary.meanings
            reader.reads_only_plain = bool(meanings.crosses)
            reader.stride, reader.has_trend = vocabulary.stride, meanings.calendar.has_trend
            reader.most_features, reader.most_numbers = self.plain_room
            reader.labels, reader.unknown = self.codec.index, self.unknown
            reader.plain_row = self.plain_row if meanings.rewrites else None
            reader.open(self.width)
        self._unbind()

    def _unbind(self) -> None:
        """Drop what is bound to the parts, which may then be replaced."""
        self.loop.is_evaluated = False
        owner = weakref.proxy(self)  # a cycle would keep a dropped model until a collection
        self.predict_row = lambda x, sole=None: math.nan if sole else owner._bind_predict()(x)
        self.learn_row = lambda x, y, w, sole=None: (
            Status.NEEDS_LOCK if sole else owner._bind_learn()(x, y, w)
        )
        self._find_probabilities = None

    # Each compiles on first use, under the lock, and leaves in its place a closure: the cheapest
    # thing to call, and one that River, when it sizes a model, does not follow into Numba.

    def _bind_predict(self) -> Callable[..., float]:
        code = machine_code(RowLoop.predict_one, self.loop, self.learner, objects=2)
        loop, learner = self.loop.address, self.learner.address
        self.predict_row = lambda x, sole=None: code(loop, learner, sole, x)
        return self.predict_row

    def _bind_learn(self) -> Callable[..., int]:
        code = machine_code(RowLoop.learn_one, self.loop, self.learner, objects=4)
        _compile_upkeep(self.learner)
        loop, learner = self.loop.address, self.learner.address
        self.learn_row = lambda x, y, w, sole=None: code(loop, learner, sole, x, y, w)
        return self.learn_row

    def _bind_probabilities(self) -> Callable[[], None]:
        code = machine_code(RowLoop.find_probabilities, self.loop, objects=0)
        loop = self.loop.address
        self._find_probabilities = lambda: code(loop)
        return self._find_probabilities


@once_a_type
def _compile_upkeep(learner: Learner) -> None:
    """At its first row, so that no later row has to wait for that."""
    learner.compile_upkeep()
