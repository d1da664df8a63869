"""What only a real process shows: kills, signals, pipes and a read-only install."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

import streamlearn as sl

from . import data
from .conftest import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes"),
]


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def size(name):
    return Path(name).stat().st_size if Path(name).exists() else 0


def test_each_row_is_learned_once_however_often_the_process_is_killed(spawn, train):
    data.write("d.csv", data.rows(12_000, third_class_from=4000))
    expected = train("d.csv --predictions straight.csv")
    flags = "d.csv --checkpoint c --checkpoint-every 70 --predictions p.csv"
    learned = [0]
    for share in (0.1, 0.4, 0.6):
        process = spawn(f"train --model linear {flags}")
        wait_until(lambda share=share: size("p.csv") > share * size("straight.csv"), process)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        learned.append(sl.load("c").n_learned)
        assert learned[-2] < learned[-1] < 12_000
    data.assert_same_results(train(flags), expected)
    assert Path("p.csv").read_bytes() == Path("straight.csv").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_slow_pipe_is_answered_row_by_row_and_a_signal_keeps_it_all(spawn, number):
    data.write("d.csv", data.rows(30))
    lines = Path("d.csv").read_bytes().splitlines(keepends=True)
    process = spawn("train - --model linear --predictions - --checkpoint c --save m", bufsize=0)
    process.stdin.write(b"".join(lines[:21]))
    assert [process.stdout.readline() for _ in range(21)][-1].startswith(b"20,")
    for row in range(21, 31):
        process.stdin.write(lines[row])
        assert process.stdout.readline().startswith(b"%d," % row)
    process.send_signal(number)
    assert process.wait() == 128 + number
    remarks = process.stderr.read()
    assert remarks.index(b"Stopping after this batch") < remarks.index(b"The same command resumes")
    assert sl.load("c").n_learned == sl.load("m").n_learned == 30


def test_a_quiet_pipe_is_checkpointed_and_resumes_on_a_replay(spawn, train):
    data.write("d.csv", data.rows(60))
    lines = Path("d.csv").read_bytes().splitlines(keepends=True)
    process = spawn("train - --model linear --checkpoint c", bufsize=0)
    process.stdin.write(b"".join(lines[:41]))
    wait_until(Path("c").exists, process)
    process.kill()
    _, err = spawn("train - --checkpoint c").communicate(b"".join(lines))
    assert b"Resuming after row 40." in err
    assert sl.load("c").risk.gap == pytest.approx(train("d.csv")["risk"]["gap"], rel=1e-12)


def test_a_closed_pipe_ends_quietly(spawn, train):
    data.write("d.csv", data.rows(5000))
    train("d.csv --save m")
    process = spawn("predict m d.csv")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 141
    assert [line for line in process.stderr if not line.startswith(b"Compiling")] == []


def test_help_has_examples_and_imports_nothing_heavy(spawn):
    process = spawn("train --help", python=("-X", "importtime", "-m", "streamlearn"), text=True)
    out, imports = process.communicate()
    assert "streamlearn train river:Bananas" in out
    assert "argparse" in imports
    assert not any(name in imports for name in ("numpy", "pyarrow", "numba", "river"))


def test_it_runs_and_says_that_it_compiles_with_nowhere_to_cache(spawn):
    # Permissions do not stop root, but a file where a folder should be stops everyone.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "streamlearn", Path("site/streamlearn"), ignore=ignored)
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    data.write("d.csv", data.rows(50, regression=True))
    environment = {"PYTHONPATH": "site", "HOME": os.devnull}
    process = spawn("train d.csv --model linear --report r.html", env=environment, text=True)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "learned 50 rows" in out
    assert err.splitlines()[-1].startswith("Compiling")
    assert "<svg" in Path("r.html").read_text("utf-8")
