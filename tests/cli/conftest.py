import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from streamlearn._cli.main import main

ROOT = Path(__file__).parents[2]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    def run(command, *more):
        try:
            status = main([*command.split(), *more])
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def train(cli):
    """Trains a linear model, unless the flags name another, and returns the JSON summary."""

    def run(command, *more):
        outcome = cli(f"train --json --model linear {command}", *more)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.fixture
def refused(cli):
    """Returns the one line with which a command fails."""

    def run(command, *more):
        status, _, err = cli(command, *more)
        assert status in (1, 2)
        assert err.splitlines()[-1].startswith("streamlearn: ")
        return err.splitlines()[-1]

    return run


@pytest.fixture
def spawn(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    processes = []

    def start(command, *, python=("-m", "streamlearn"), **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        arguments = [sys.executable, *python, *command.split()]
        processes.append(subprocess.Popen(arguments, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
