"""Writes the files of a new format, and what comes of them:

    python -m tests.release.freeze tests/fixtures/format-N

A format is frozen once, by the release that brings it. Its results are never renewed; see
`learning_on` for those that depend on further learning.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import streamlearn as sl
from tests.dask_cluster import in_process_client
from tests.kafka.conftest import Cluster

from . import nameless, readings, records, saved_models, saved_runs


def freeze_model(name, folder):
    saved_models.RECIPES[name].taught().save(folder / f"{name}.sl")
    return saved_models.history(name, sl.load(folder / f"{name}.sl"))


def freeze_run(name, run, folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run.begin()
        saved_runs.copy_relocated("run", folder / f"{name}.sl", run.here, run.place)
        for suffix, companion in saved_runs.COMPANIONS.items():
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(companion, folder / f"{name}{suffix}")
        return run.go_on()


def freeze(folder):
    if (folder / "models.json").exists():
        sys.exit(f"{folder} is frozen already")
    folder.mkdir(exist_ok=True)
    models = {name: freeze_model(name, folder) for name in saved_models.RECIPES}
    with in_process_client() as client:
        runs = saved_runs.every_run(Cluster().topic(), client)
        results = {name: freeze_run(name, run, folder) for name, run in runs.items()}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        readings.freeze(folder)
        nameless.freeze(folder)
    records.write(folder / "runs.json", results)
    records.write(folder / "models.json", models)


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())
