"""An assembly as a plain tree, and back, with the checks that span its parts."""

import dataclasses

import numpy as np

from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.learner import Learner
from .._core.rows.loop import RowLoop
from .._core.state import require
from .._encoding.features import from_json
from .._encoding.outcomes import Codec
from .._encoding.times import Calendar
from .._encoding.vocabulary import Vocabulary
from .._storage import structs
from .._storage.trees import Tree
from .assembly import Assembly
from .specs import ModelSpec
from .warmup import BandwidthWarmup, Sample


def to_tree(assembly: Assembly) -> Tree:
    """Without spare room, so that the tree does not depend on what was only predicted."""
    vocabulary, warmup, trimmed = assembly.vocabulary, assembly.warmup, assembly.draft()
    trimmed.reserve_features(vocabulary.n_coordinates(), vocabulary.n_scaled)
    return {
        "n_learned": assembly.n_learned,
        "features": list(vocabulary.features),
        "calendar": vocabulary.meanings.calendar._asdict(),
        "names": list(assembly.codec.names),
        "warmup": warmup and [_sample_to_tree(sample) for sample in warmup.samples],
        "distance": assembly.distance,
        "loop": structs.to_tree(trimmed.loop),
        "learner": structs.to_tree(trimmed.learner),
    }


def from_tree(spec: ModelSpec, tree: Tree) -> Assembly:
    """Raises ValueError if the parts disagree with each other or with the spec."""
    vocabulary = spec.vocabulary()
    calendar = Calendar.from_tree(tree["calendar"])
    vocabulary.read_by(dataclasses.replace(vocabulary.meanings, calendar=calendar))
    vocabulary.restore(tree["features"])
    codec = spec.codec().with_names([from_json(name) for name in tree["names"]])
    n_scores = codec.n_scores(len(codec.names))
    sizes = {
        "rows": tree["n_learned"],
        "coordinates": vocabulary.n_coordinates(),
        "scores": n_scores,
        "targets": 0 if spec.task.classifies else n_scores,
    }
    loop = structs.from_tree(tree["loop"], RowLoop, sizes)
    learner = structs.from_tree(tree["learner"], Learner, sizes)
    _check_names(spec, codec, sizes["rows"])
    _check_scales(spec, vocabulary, loop)
    _check_options(spec, loop, learner)
    _check_ledger(spec, learner, sizes["rows"])
    learner = spec.completed(learner, sizes["coordinates"])

    warmup = None
    if tree["warmup"] is not None:
        samples = [_sample_from_tree(sample) for sample in tree["warmup"]]
        require(spec.picks_bandwidth and len(samples) == sizes["rows"], "its warm-up lacks rows")
        _check_samples(samples, vocabulary, codec, sizes["targets"])
        warmup = BandwidthWarmup(samples)
    return Assembly(spec, vocabulary, codec, float(tree["distance"]), warmup, (loop, learner))


def _sample_to_tree(sample: Sample) -> Tree:
    return dict(zip(("coordinates", "values", "label", "targets", "weight"), sample, strict=True))


def _sample_from_tree(tree: Tree) -> Sample:
    coordinates, values, targets = (np.array(tree[k]) for k in ("coordinates", "values", "targets"))
    return Sample(coordinates, values, tree["label"], targets, float(tree["weight"]))


def _check_names(spec: ModelSpec, codec: Codec, n_rows: int) -> None:
    require(len(codec.index) == len(codec.names), "a class or target is listed twice")
    require(set(spec.task.known_classes) <= codec.index.keys(), "it lacks a known class")
    if spec.task.classifies or spec.task.has_named_targets:
        require(codec.names or not n_rows, "it has no classes or targets")
    else:
        require(not codec.names, "it has classes")


def _check_scales(spec: ModelSpec, vocabulary: Vocabulary, loop: RowLoop) -> None:
    require(loop.scaler.standardize == spec.scales_features, "its scaling is not its options'")
    n_series = 1 + vocabulary.size if spec.scales_features else 0
    require(loop.scaler.has_log_link == loop.loss.has_log_link, "its scaling is not its loss's")
    loop.scaler.features.check_series(n_series, vocabulary.standardized() // 2)


def _check_options(spec: ModelSpec, loop: RowLoop, learner: Learner) -> None:
    require(spec.describes(learner), "its learner is not its options'")
    learners = [predictor.learner for predictor in learner.predictors()]
    expected = structs.to_tree(spec.loss())
    for loss in [loop.loss, *(own.sgd.loss for own in learners)]:
        require(structs.to_tree(loss) == expected, "its loss is not its options'")
    radius = float(spec.options.radius or np.inf)
    require(all(own.space.radius == radius for own in learners), "its radius is not its options'")


def _check_ledger(spec: ModelSpec, learner: Learner, n_rows: int) -> None:
    """The first predictor never sleeps."""
    first = learner.leader()
    relearns = spec.learns_distance and isinstance(learner, KernelMachine)
    has_restarted = relearns or first.space.n_scores > 1 or not first.space.is_exact
    require(has_restarted or first.sgd.ledger.n == n_rows, "its ledger lacks rows")


def _check_samples(
    samples: list[Sample], vocabulary: Vocabulary, codec: Codec, n_targets: int
) -> None:
    known = {coordinate for _, coordinate in vocabulary}
    for coordinates, values, label, targets, weight in samples:
        is_row = coordinates.ndim == 1 and coordinates.shape == values.shape
        require(is_row and known.issuperset(coordinates.tolist()), "a warm-up row is misshapen")
        has_label = type(label) is int and 0 <= label < (1 if n_targets else len(codec.names))
        has_targets = targets.ndim == 1 and min(1, n_targets) <= len(targets) <= n_targets
        require(has_label and has_targets and weight > 0, "a warm-up row has a wrong outcome")
