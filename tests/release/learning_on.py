"""The figures of old files that have changed on purpose, as they depend on further learning.

What a file predicts and reports when it is opened cannot be renewed, nor can any name, or any
count but a solver's iterations and the members that Auto has gained.
"""

import contextlib
import tempfile

import streamlearn as sl
from tests.dask_cluster import in_process_client
from tests.kafka.conftest import Cluster

from . import records, saved_models, saved_runs

RECORD = records.HERE / "learning_on.json"
RENEWABLE = ("/after/", "/summary/", "/inspect/")


def renewed(folder, name):
    return records.read(RECORD).get(f"{folder.name}/{name}")


def renew():
    figures = {}
    for folder in sorted(records.FIXTURES.glob("format-*")):
        for name, changes in _differences(folder):
            figures[f"{folder.name}/{name}"] = {
                path: change["is"] for path, change in changes.items() if _may_change(path, change)
            }
    records.write(RECORD, {name: own for name, own in figures.items() if own})


def _may_change(path, change):
    is_figure = all(type(value) is float for value in change.values()) or path.endswith("/n_iter_")
    return (is_figure and path.startswith(RENEWABLE)) or path == "/after/members/length"


def _differences(folder):
    for name, recorded in records.read(folder / "models.json").items():
        found = saved_models.history(name, sl.load(folder / f"{name}.sl"))
        yield name, records.differences(found, recorded, saved_models.RECIPES[name].tolerance)
    recorded = records.read(folder / "runs.json")
    with in_process_client() as client:
        runs = saved_runs.every_run(Cluster().topic(), client)
        for name, run in ((name, runs[name]) for name in recorded):
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                found = saved_runs.resume(folder, name, run)
            yield name, records.differences(found, recorded[name], run.tolerance)
