"""The examples and docstrings run, and show what they say they show."""

import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import pytest

import streamlearn as sl

from .cli.conftest import _in_empty_folder  # noqa: F401

ROOT = Path(__file__).parent.parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "streamlearn").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name):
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
    reports = [report for model in names["models"].values() for report in model.risk_history]
    assert len(reports) > 100
    assert all(r.guaranteed and 0 < r.gap < r.bound for r in reports)
    assert Path("risk.png").stat().st_size > 10_000


def test_drift_plot(run):
    _, printed = run("drift_plot.py")
    errors = re.findall(r"([\d.]+)% wrong before the flip, and ([\d.]+)%", printed)
    assert [float(after) < 1.2 * float(before) for before, after in errors] == [True] * 3
    assert Path("drift.png").stat().st_size > 10_000


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert failed == 0 < attempted


def test_the_search_for_examples_reaches_inside_packages():
    assert sl.merge.__module__ in MODULES_WITH_EXAMPLES
