"""Files whose checksum is right, but whose contents are not."""

import copy
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._storage import container

from .support import make, messy_stream

pytestmark = pytest.mark.slow

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
ROWS, LABELS = messy_stream(100, "Classifier")
VALUES = messy_stream(100, "Regressor")[1]

MODELS = {
    "linear": lambda: make("linear"),
    "unscaled": lambda: make("linear", "Regressor", standardize=False),
    "l1": lambda: make("linear", geometry="l1", radius=2),
    "kernel": lambda: make("kernel", "Regressor"),
    "features": lambda: make("features"),
    "nystrom": lambda: make("nystrom"),
    "auto": lambda: make("auto"),
    "neural": lambda: sl.NeuralRegressor(n_hidden=4),
    "conformal": lambda: sl.ConformalRegressor(sl.LinearRegressor(), window=50),
}

# No other field says what these must be, and no value of theirs can do harm.
FREE_LENGTHS = {"warned"}
FREE_COUNTS = {"seed", "max_points", "leaves_per_tree", "n_draws", "n_to_sleep"}
INDICES = {"live", "starts", "coordinates", "columns", "n_seeds", "seed_block"}
INDICES |= {"feature", "features", "left", "search_of", "depth", "label", "slots"}


def tree_of(name, n_rows, folder):
    model = MODELS[name]()
    model.learn_many(ROWS[:n_rows], (LABELS if hasattr(model, "classes") else VALUES)[:n_rows])
    model.save(folder / "model.sl")
    return container.read(folder / "model.sl")


def places(node, path=()):
    """The path and value of everything in a tree. A list of like items is met by its first two."""
    yield path, node
    if isinstance(node, dict):
        for key, value in node.items():
            yield from places(value, (*path, key))
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        for i, item in enumerate(node if path[-1] == "members" else node[:2]):
            yield from places(item, (*path, i))


def changed(tree, path, change):
    """A tree that shares all but the way to `path` with this one."""
    node = copy.copy(tree)
    if len(path) > 1:
        node[path[0]] = changed(tree[path[0]], path[1:], change)
    elif change is None:
        del node[path[0]]
    else:
        node[path[0]] = change(tree[path[0]])
    return node


def damages(tree):
    """Each field gone, each array and list cut in half along each axis, and each count raised."""
    for path, value in places(tree):
        if "state" not in path:
            continue
        if isinstance(path[-1], str):
            yield path, None
        if isinstance(value, np.ndarray | list) and path[-1] not in FREE_LENGTHS:
            shape = value.shape if isinstance(value, np.ndarray) else [len(value)]
            if shape[0]:
                yield path, lambda items: items[: len(items) // 2]
            if shape[1:] and shape[1]:
                yield path, lambda array: array[:, : array.shape[1] // 2]
        if type(value) is int and path[-1] not in FREE_COUNTS:
            yield path, lambda count: count + 100_000
            yield path, lambda count: -1 - count
        if isinstance(value, np.ndarray) and path[-1] in INDICES and value.size:
            yield path, lambda indices: indices + 100_000


@pytest.fixture
def load(monkeypatch):
    """Loads a tree as if from a file, without the time that writing one takes."""

    def load(tree):
        monkeypatch.setattr(container, "read", lambda path: tree)
        return sl.load("model.sl")

    return load


@pytest.mark.parametrize(("name", "n_rows"), [*((name, 100) for name in MODELS), ("kernel", 20)])
def test_every_shape_count_and_index_is_checked(name, n_rows, tmp_path, load):
    tree, accepted = tree_of(name, n_rows, tmp_path), []
    assert load(tree).n_learned == n_rows
    cases = list(damages(tree))
    for path, change in cases:
        try:
            load(changed(tree, path, change))
            accepted.append(path)
        except ValueError as error:
            assert str(error).startswith("model.sl is damaged: "), path  # noqa: PT017
    assert len(cases) > 150
    assert accepted == []


@pytest.mark.parametrize(
    ("path", "change", "reason"),
    [
        (("options", "radius"), None, "the option radius is missing"),
        (("options", "radius"), lambda _: 3.0, "its radius is not its options'"),
        (("options", "loss"), lambda _: "hinge", "its loss is not its options'"),
        (("options", "standardize"), lambda _: False, "other features"),
        (("state", "names"), lambda names: names[:1] * 3, "listed twice"),
        (("state", "features"), lambda features: features[:1] * len(features), "listed twice"),
        (("state", "learner", "space", "part"), lambda _: "ledger", "does not belong here"),
        (("state", "learner", "sgd", "rule", "kind"), lambda _: "newton", "there is no 'newton'"),
        (("state", "learner", "space", "iterate"), np.float32, "iterate: it is not a 2-dim"),
        (("state", "learner", "space", "scale"), str, "space: scale: it is not of type"),
    ],
)
def test_the_error_names_what_disagrees(path, change, reason, tmp_path):
    tree = tree_of("linear", 100, tmp_path)
    container.write(tmp_path / "bad.sl", changed(tree, ("model", *path), change))
    with pytest.raises(ValueError, match=rf"bad\.sl is damaged: .*{reason}"):
        sl.load(tmp_path / "bad.sl")


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("l1", ("geometry",), "l2"),
        ("neural", ("n_hidden",), 5),
        ("features", ("compression", "options", "n_features"), 258),
        ("nystrom", ("compression", "options", "n_centers"), 129),
        ("features", ("compression",), None),
    ],
)
def test_the_options_must_describe_the_learner(name, option, value, tmp_path, load):
    with pytest.raises(ValueError, match="its learner is not its options'"):
        load(changed(tree_of(name, 20, tmp_path), ("model", "options", *option), lambda _: value))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_intervals_that_overflowed_are_not_damage(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = sl.ConformalRegressor(sl.LinearRegressor(step=1e6), window=50)
    model.learn_many(X, 1e290 * X[:, 0])
    assert model._calibrator.n_judged < 350
    model.save(tmp_path / "model.sl")
    assert sl.load(tmp_path / "model.sl").n_learned == 400


@pytest.mark.parametrize("kernel", [None, "abel"])
def test_a_batch_model_is_checked(kernel, tmp_path, load):
    sl.batch.ERMClassifier(kernel=kernel, n_centers=8).fit(ROWS, LABELS).save(tmp_path / "model.sl")
    tree = container.read(tmp_path / "model.sl")
    arrays = [path for path, value in places(tree) if isinstance(value, np.ndarray)]
    assert len(arrays) >= 5
    for path in [*arrays, ("model", "state", "classes")]:
        with pytest.raises(ValueError, match="is damaged"):
            load(changed(tree, path, lambda items: items[: len(items) // 2]))


@pytest.mark.parametrize("name", ["linear-classifier", "kernel-nystrom", "neural-regressor"])
def test_a_file_of_format_1_is_checked_too(name, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "FORMAT", 1)
    with monkeypatch.context() as patch:
        patch.setattr(container, "upgraded", lambda tree, version: tree)
        tree = container.read(FORMAT_1 / f"{name}.sl")
    arrays = [path for path, value in places(tree) if isinstance(value, np.ndarray) and len(value)]
    container.write(tmp_path / "old.sl", tree)
    assert sl.load(tmp_path / "old.sl").n_learned > 0
    for path in arrays:
        for change in None, lambda array: array[: len(array) // 2]:
            container.write(tmp_path / "old.sl", changed(tree, path, change))
            with pytest.raises(ValueError, match=r"old\.sl is damaged"):
                sl.load(tmp_path / "old.sl")
