"""The examples and docstrings run, and show what they say they show."""

import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamlearn as sl

from .dask_cluster import in_process_client
from .kafka.conftest import _in_empty_folder, cluster, topic  # noqa: F401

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


def code_blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_page(page, stand_ins=None, **names):
    """Runs the page's Python, with a stand-in for each address or path that it makes up."""
    code = "\n".join(code_blocks(page, "python"))
    for made_up, stand_in in (stand_ins or {}).items():
        assert made_up in code
        code = code.replace(made_up, stand_in)
    exec(code, names)
    return names


@pytest.mark.parametrize("page", ["models", "certificate", "decisions", "reading", "scripts"])
def test_the_python_in_the_manual_runs(page):
    assert run_page(f"docs/{page}.md")["model"].n_learned > 0


def test_the_readme_shows_what_its_python_prints(capsys):
    run_page("README.md")
    assert capsys.readouterr().out == code_blocks("README.md", "text")[0]


@pytest.mark.filterwarnings("ignore:the rows seem sorted")
def test_the_page_on_testing():
    names = run_page("docs/testing.md", __name__="page")
    names["test_the_certificate_holds"]()
    assert names["model"].n_learned == 200


def test_the_page_on_late_labels():
    Path("orders.jsonl").write_text(code_blocks("docs/late-labels.md", "json")[0])
    counts = run_page("docs/late-labels.md")["late"].counts
    assert (counts["waiting"], counts["matched"]) == (2, 1)
    assert sl.load("orders.late").counts == counts


def test_the_page_on_kafka(topic):  # noqa: F811
    topic.send({"amount": i, "fraud": i > 15} for i in range(20))
    model = sl.LinearClassifier()
    run_page("docs/kafka.md", {"kafka://localhost:9092/orders": topic.url}, sl=sl, model=model)
    assert model.n_learned == 20


def test_the_page_on_clusters(capsys):
    for day in ("monday", "tuesday"):
        pq.write_table(pa.table({"price": range(50), "clicked": [0, 1] * 25}), f"{day}.parquet")
    with in_process_client() as client:
        stand_ins = {"tcp://HOST:8786": client.scheduler.address, "/shared/logs/": ""}
        assert run_page("docs/clusters.md", stand_ins)["model"].n_learned == 100
    assert capsys.readouterr().out == "4000 50\n"
