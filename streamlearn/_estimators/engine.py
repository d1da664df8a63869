"""A model's whole state, and the Python side of learning: whatever needs checking or allocating."""

import copy
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .._core.dict_reader import LOADED
from .._core.example import Example, Vector
from .._core.head import Head
from .._core.pipeline import Pipeline, Status
from .._core.struct import Struct, Tree, machine_code
from .._encoding.features import Feature, from_json
from .._encoding.outcomes import read_weight
from .designs import Design
from .opening import Opening, Sample, typical_distance

_UNKNOWN = Status.UNKNOWN.value


class Engine:
    """Input is read and checked in full before anything changes. Callers hold `lock`."""

    pipeline: Pipeline
    head: Head
    predict_dict: Callable[[Any], float]
    learn_dict: Callable[[Any, Any, Any], int]
    find_probabilities: Callable[[], None]

    def __init__(self, design: Design) -> None:
        self.lock = threading.RLock()
        self.design = design
        self.vocabulary = design.vocabulary()
        self.codec = design.codec()
        self.opening = Opening() if design.picks_bandwidth else None
        self.distance = 1.0
        self.warned: list[str] = []
        self.attachments: Tree = {}  # saved with the model: how the command line read its input
        self._recent_keys: list[Any] = []
        self._unknown: list[str] = []
        self._n_coordinates = self._room_for_features = 0
        self._newest: dict[Feature, int] = {}  # may be in use without being in the vocabulary
        self._install(design.pipeline(), design.head(self.distance))

    @property
    def n_learned(self) -> int:
        return self.pipeline.scaler.n_rows

    @property
    def n_scores(self) -> int:
        return len(self.pipeline._result)

    def predict(self, x: Mapping[Any, Any]) -> float:
        """`predict_dict`, for the rows that it declines."""
        entries, new = self.vocabulary.encode(x)
        self.admit(new, 0, len(x))
        self.load(list(entries), list(entries.values()))
        return self.predict_dict(LOADED)

    def finish_learning(self, status: int, x: Mapping[Any, Any], y: Any, w: Any) -> None:
        """Do what `learn_dict` left undone."""
        names, vocabulary = self._unknown, self.vocabulary
        is_plain = status == _UNKNOWN and vocabulary.codes.isdisjoint(names)
        if is_plain and vocabulary.size + len(names) <= self._room_for_features:
            vocabulary.add_plain(names, x)  # type: ignore[arg-type]
            status = self.learn_dict(x, y, w)
        names.clear()
        if not status:
            return
        if status == Status.FULL:
            self.make_room(self.pipeline._block[0])
        else:
            self.learn(x, y, w)
        self.warn()

    def learn(self, x: Mapping[Any, Any], y: Any, w: Any) -> None:
        weight = read_weight(w)
        entries, new = self.vocabulary.encode(x)
        if weight == 0:
            return
        outcome = self.codec.read_one(y)
        self.admit(new, len(new), len(x))
        for name in outcome.new_names:
            self.add_name(name)
        self._learn(Sample(list(entries), list(entries.values()), *outcome[:2], weight))  # type: ignore[arg-type]
        self.note_opening_row()

    def admit(self, new: dict[Feature, int], n_learned: int, width: int) -> None:
        """Make space for new features, and keep the first `n_learned`. The rest are passing."""
        self.widen(width)
        self._newest = new
        if not new:
            return
        vocabulary = self.vocabulary
        self.design.check_new(new, vocabulary)
        if (n_coordinates := vocabulary.n_coordinates(len(new))) > self._n_coordinates:
            self._resize(n_coordinates + max(n_coordinates // 2, min(3 * n_coordinates, 2**14)))
        self.design.introduce(self.head, new, vocabulary)
        vocabulary.add(list(new)[:n_learned])
        moments = self.pipeline.scaler.features
        moments.reserve_seeds(vocabulary.n_scaled)
        if not self.design.attends_to_names:
            room = min(self._n_coordinates // vocabulary.stride - 1, vocabulary.max_features)
            spare_seeds = moments.capacity - vocabulary.n_scaled if vocabulary.stride == 2 else room
            self._room_for_features = min(room, vocabulary.size + spare_seeds)
        if vocabulary.is_hashing:
            self.pipeline._reader.skips_unknown = False

    def add_name(self, name: Any) -> None:
        """Take in a class, or a target."""
        self.codec.add(name)
        self._add_scores(self.codec.n_scores(len(self.codec.names)))

    def widen(self, width: int) -> None:
        if width >= len(self._recent_keys):
            self._reserve_rows(2 * width + 16)

    def load(self, coordinates: Any, values: Any) -> None:
        """Put a row where the compiled methods look when they are given `LOADED`."""
        self.widen(size := len(values))
        row = self.pipeline._row
        row.coordinates[:size], row.values[:size], row.size = coordinates, values, size

    def scale(self, coordinates: Any, values: Any) -> Example:
        """A row as the head would see it now."""
        example = Example(0, len(values), self.pipeline.n_targets)
        row = Vector(coordinates=coordinates, values=values, size=len(values))
        self.pipeline.scaler.scale(row, example)
        return example

    def make_room(self, example: Example) -> None:
        head = self.design.make_room(self.head, example, self.vocabulary)
        if head is not self.head:
            self.head = head
            self._unbind()
            self.design.introduce(head, self._newest, self.vocabulary)

    def note_opening_row(self) -> None:
        """Keep the row just learned if the bandwidth is still open, and pick it again when due."""
        if self.opening is None:
            return
        example = self.pipeline._block[0]
        self.opening.keep(self.pipeline._row, example.label, example.raw_target, example.weight)
        if not self.opening.is_due():
            return
        samples = self.opening.samples
        rows = [self.scale(sample.coordinates, sample.values).x.to_dict() for sample in samples]
        self.distance, is_final = typical_distance(rows)
        progress = self.pipeline.progress
        self.opening = None if is_final else self.opening
        self._install(self.design.pipeline(), self.design.head(self.distance))
        self.design.introduce(
            self.head, dict(iter(self.vocabulary)) | self._newest, self.vocabulary
        )
        for sample in samples:
            self._add_scores(self.codec.n_scores(max(sample.label + 1, len(sample.targets))))
            self._learn(sample)
        self.pipeline.progress = progress  # the predictions that were served stay as they were

    def warn(self) -> None:
        advice = self.design.advice(self.head)
        if self.vocabulary.is_hashing:
            advice["hashing"] = (
                f"there are over max_features={self.vocabulary.max_features:,} features, "
                "so new ones now share a fixed set of hashed weights"
            )
        for topic, message in advice.items():
            if topic not in self.warned:
                self.warned.append(topic)
                warnings.warn(message, RuntimeWarning, stacklevel=4)

    def to_tree(self) -> Tree:
        """A copy of everything that was learned. Equal histories give equal trees."""
        with self.lock:
            self._resize(self.vocabulary.n_coordinates())
            self._newest = {}  # passing features have just lost their coordinates
            return {
                "features": list(self.vocabulary.features),
                "names": list(self.codec.names),
                "opening": self.opening and self.opening.to_tree(),
                "distance": self.distance,
                "warned": list(self.warned),
                "attachments": copy.deepcopy(self.attachments),
                "pipeline": self.pipeline.to_tree(),
                "head": self.head.to_tree(),
            }

    def restore(self, tree: Tree) -> None:
        """Take on a saved state. The engine must be new."""
        self.vocabulary.add(Feature(*from_json(feature)) for feature in tree["features"])
        for name in tree["names"]:
            self.codec.add(from_json(name))
        self.opening = None if tree["opening"] is None else Opening.from_tree(tree["opening"])
        self.distance, self.warned = tree["distance"], list(tree["warned"])
        self.attachments = copy.deepcopy(tree["attachments"])
        self._install(Struct.from_tree(tree["pipeline"]), Struct.from_tree(tree["head"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.design,), self.to_tree()

    __setstate__ = restore

    def _learn(self, sample: Sample) -> None:
        self.load(sample.coordinates, sample.values)
        example = self.pipeline._block[0]
        example.label, example.weight = sample.label, sample.weight
        example.raw_target[:] = sample.targets
        while (status := self.learn_dict(LOADED, None, None)) == Status.NO_ROOM:
            self.make_room(example)
        if status == Status.FULL:
            self.make_room(example)

    def _install(self, pipeline: Pipeline, head: Head) -> None:
        self.pipeline, self.head = pipeline, head
        self._unbind()
        self._resize(max(self.vocabulary.n_coordinates(), self._n_coordinates))
        self._reserve_rows(len(self._recent_keys))
        reader, vocabulary = pipeline._reader, self.vocabulary
        reader.numbers, reader.categories = id(vocabulary.numbers), id(vocabulary.categories)
        reader.labels, reader.largest = id(self.codec.index), vocabulary.largest
        reader.unknown = id(self._unknown)
        reader.is_open = self.opening is None
        reader.skips_unknown = self.design.ignores_unknown and not vocabulary.is_hashing

    def _unbind(self) -> None:
        engine = weakref.proxy(
            self
        )  # a cycle would keep a dropped model's memory until a collection
        self.predict_dict = lambda x: engine._bind_predict(x)
        self.learn_dict = lambda x, y, w: engine._bind_learn(x, y, w)
        self.find_probabilities = lambda: engine._bind_probabilities()

    # Each compiles on first use, and leaves in its place a closure: the cheapest thing to call, and
    # one that River, when it sizes a model, does not follow into Numba.

    def _bind_predict(self, x: Any) -> float:
        code = machine_code(Pipeline.predict_one, self.pipeline, self.head, objects=1)
        pipeline, head = self.pipeline.address, self.head.address
        self.predict_dict = lambda x: code(pipeline, head, x)
        return self.predict_dict(x)

    def _bind_learn(self, x: Any, y: Any, w: Any) -> int:
        code = machine_code(Pipeline.learn_one, self.pipeline, self.head, objects=3)
        pipeline, head = self.pipeline.address, self.head.address
        self.learn_dict = lambda x, y, w: code(pipeline, head, x, y, w)
        return self.learn_dict(x, y, w)

    def _bind_probabilities(self) -> None:
        code = machine_code(Pipeline.find_probabilities, self.pipeline, objects=0)
        pipeline = self.pipeline.address
        self.find_probabilities = lambda: code(pipeline)
        self.find_probabilities()

    def _resize(self, n_coordinates: int) -> None:
        self._n_coordinates, self._room_for_features = n_coordinates, 0
        self.head.resize(n_coordinates)
        self.pipeline._is_evaluated = False  # the head may have made its scratch space anew
        if self.design.scales_features:
            self.pipeline.scaler.features.resize((n_coordinates + 1) // 2, self.vocabulary.n_scaled)

    def _reserve_rows(self, width: int) -> None:
        self.pipeline.reserve(width, self.head.space().sgd.n_scores)
        self._recent_keys = [None] * width
        self.pipeline._reader.remember_keys_in(self._recent_keys)

    def _add_scores(self, n_scores: int) -> None:
        while self.n_scores < n_scores:
            self.head.add_score()
            if not self.design.classifies:
                self.pipeline.add_target()
                self._reserve_rows(len(self._recent_keys))
            self.pipeline.reserve_results(self.head.space().sgd.n_scores)
