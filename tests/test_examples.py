"""The examples and docstrings run, and show what they say they show."""

import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import pytest

import streamlearn as sl

ROOT = Path(__file__).parent.parent


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name])
        return runpy.run_path(str(ROOT / "examples" / name)), capsys.readouterr().out

    return run


def test_river_loop(run):
    names, _ = run("river_loop.py")
    assert names["accuracy"].get() > 0.87
    assert names["error"].get() < 1


def test_ingest(run):
    _, printed = run("ingest.py")
    calm, rush_hour = map(int, re.findall(r"takes (\d+)", printed))
    assert calm + 10 < rush_hour


def test_risk_plot(run):
    names, _ = run("risk_plot.py")
    assert all(r.guaranteed and 0 < r.gap < r.bound for r in names["reports"])
    assert Path("risk.png").stat().st_size > 10_000


def test_drift_plot(run):
    _, printed = run("drift_plot.py")
    errors = re.findall(r"([\d.]+)% wrong before the flip, and ([\d.]+)%", printed)
    assert [float(after) < 1.2 * float(before) for before, after in errors] == [True] * 3
    assert Path("drift.png").stat().st_size > 10_000


@pytest.mark.parametrize("module", sorted({*sl._HOMES.values(), "kernels"}))
def test_docstrings(module):
    assert doctest.testmod(importlib.import_module(f"streamlearn.{module}")).failed == 0


@pytest.mark.parametrize("page", ["README.md", "docs/models.md", "docs/certificate.md"])
def test_the_python_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["model"].n_learned > 0
