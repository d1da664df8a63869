"""Checkpoints and late labels whose checksum is right, but whose contents are not."""

import copy
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._runs.checkpoint import Checkpoint
from streamlearn._storage import container
from tests.cli import data
from tests.dask_cluster import in_process_client

pytestmark = pytest.mark.slow

# A reader resumes without these parts of a file's mark.
OPTIONAL = {"file", "dialect", "finished"}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fields(tree, path=()):
    """The path of each field, at any depth of dicts."""
    for key, value in tree.items():
        if key not in OPTIONAL:
            yield (*path, key)
            if isinstance(value, dict):
                yield from fields(value, (*path, key))


def at(tree, path):
    for key in path:
        tree = tree[key]
    return tree


def removed(parent, key):
    del parent[key]


def mistyped(parent, key):
    parent[key] = [[]]


def shortened(parent, key):
    parent[key] = parent[key][:-1]


def write_damaged(tree, path, damage):
    tree = copy.deepcopy(tree)
    damage(at(tree, path[:-1]), path[-1])
    container.write("damaged", tree)


def checkpoint(*, regression=False):
    """One that has every part: a trace, predictions, skipped rows and waiting rows."""
    rows = [{"id": i} | row for i, row in enumerate(data.rows(40, regression=regression))]
    data.write("d.csv", [*rows, rows[0] | {"a": "12o.5"}])
    flags = "--model linear --id id --label-wait 5 --on-error skip --predictions p.csv"
    assert main(f"train d.csv {flags} --checkpoint run".split()) == 0
    return container.read("run")


@pytest.mark.parametrize("damage", [removed, mistyped])
@pytest.mark.parametrize("regression", [False, True])
def test_every_field_of_a_checkpoint_is_checked(regression, damage):
    tree = checkpoint(regression=regression)
    paths = list(fields(tree["extras"]["run"], ("extras", "run")))
    assert len(paths) > 40
    for path in paths:
        write_damaged(tree, path, damage)
        with pytest.raises(ValueError, match=r"^damaged is damaged: "):
            Checkpoint("damaged").load()


@pytest.mark.parametrize(
    "path",
    [
        *(("metrics", key) for key in ("classes", "totals", "confusion", "ranks")),
        *(("late", key) for key in ("rows", "expected", "cells")),
        ("late", "rows", 0),
        ("late", "rows", 0, 4),
        ("sample", "tables"),
        ("skipped", "listed"),
    ],
    ids=str,
)
def test_lists_that_disagree_end_the_command_with_one_line(path, capsys):
    write_damaged(checkpoint(), ("extras", "run", *path), shortened)
    capsys.readouterr()
    assert main(["train", "d.csv", "--checkpoint", "damaged"]) == 1
    assert capsys.readouterr().err.startswith("streamlearn: damaged is damaged: ")


def test_inspect_says_that_a_checkpoint_is_damaged(capsys):
    write_damaged(checkpoint(), ("extras", "run", "position", "rows"), removed)
    assert main(["inspect", "damaged"]) == 1
    assert capsys.readouterr().err.endswith("damaged is damaged: it lacks 'rows'\n")


def test_fields_that_are_not_known_are_passed_over():
    tree = checkpoint()
    run = tree["extras"]["run"]
    for part in run, run["metrics"], run["skipped"], run["late"]["rules"], run["late"]["counts"]:
        part["extra"] = 1
    container.write("extended", tree)
    np.testing.assert_equal(*(Checkpoint(name).load().to_tree() for name in ("extended", "run")))


def test_every_field_of_a_clusters_position_is_checked():
    for name in "a.csv", "b.csv":
        data.write(name, data.rows(20))
    position = "extras", "run", "position"
    with in_process_client() as client:
        sl.train_on_cluster(client, sl.LinearClassifier(), "*.csv", shards=2, checkpoint="run")
        tree = container.read("run")
        in_shard = fields(at(tree, position)["shards"][0], ("shards", 0))
        damages = [(path, removed) for path in [("shards",), ("previous",), *in_shard]]
        for path, damage in [*damages, (("shards",), shortened), (("previous",), mistyped)]:
            write_damaged(tree, (*position, *path), damage)
            with pytest.raises(ValueError, match=r"^damaged is damaged: "):
                sl.train_on_cluster(client, sl.LinearClassifier(), "*.csv", checkpoint="damaged")


def test_every_field_of_a_shuffles_position_is_checked():
    data.write("d.csv", data.rows(20))
    assert main(["train", "d.csv", "--model", "linear", "--shuffle", "--checkpoint", "run"]) == 0
    tree, shuffle = container.read("run"), ("extras", "run", "position", "shuffle")
    for path in fields(at(tree, shuffle), shuffle):
        for damage in removed, mistyped:
            write_damaged(tree, path, damage)
            with pytest.raises(ValueError, match=r"^damaged is damaged: "):
                Checkpoint("damaged").load()


def test_every_field_of_late_labels_is_checked():
    late = sl.LateLabels(sl.LinearClassifier())
    for i in range(3):
        late.predict_one(i, {"a": i})
    late.save("late")
    tree = container.read("late")
    paths = list(fields(tree["model"]["state"]))
    assert len(paths) == 10
    damages = [(path, damage) for path in paths for damage in (removed, mistyped)]
    damages += [(path, shortened) for path in [("rows",), ("expected",), ("rows", 0)]]
    for path, damage in damages:
        write_damaged(tree, ("model", "state", *path), damage)
        with pytest.raises(ValueError, match="is damaged"):
            sl.load(Path("damaged"))
