import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamlearn._runs import ranking, trace

from . import data

pytestmark = pytest.mark.slow


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path(name).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("src|href", name)]

    def handle_data(self, text):
        self.texts += [text.strip()] * bool(text.strip())

    def features(self):
        """As the bar chart lists them, from the top."""
        start = next(i for i, text in enumerate(self.texts) if text.startswith("mean change in"))
        return self.texts[start + 1 : self.texts.index("Risk report") - 1]


def test_the_page_stands_alone_and_users_text_stays_text(train):
    script, formula = "<script>alert(1)</script>", r"$\frac$ 数"
    labels = {"ham": "</svg><img>", "spam": formula}
    rows = [{script: r["a"], "$b$": r["b"], "<i>y": labels[r["y"]]} for r in data.rows(300)]
    data.write("d.csv", rows)
    results = train("d.csv --report r.html")
    page = Page("r.html")
    assert page.tags.count("svg") == 6
    assert not {"script", "img", "i", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert {f"{results['error']:.2%}", "6GDR/√n", *labels.values()} <= set(page.texts)
    assert page.features() == [script, "$b$"]


def test_a_resumed_run_has_the_same_page(train):
    rows = [
        {"late": "red" if i > 1150 else None} | row
        for i, row in enumerate(data.rows(1300, regression=True))
    ]
    data.write("d.csv", rows[:1100])
    train("d.csv --checkpoint c")
    data.write("d.csv", rows)
    train("d.csv --checkpoint c --report resumed.html")
    train("d.csv --report straight.html")
    assert Page("resumed.html").texts == Page("straight.html").texts
    assert Page("resumed.html").features()[:2] == ["a", "city"]
    assert {"Residuals", "Residuals over time", "median"} <= set(Page("resumed.html").texts)


@pytest.mark.parametrize("rare", ["fraud", "-1", "it's odd"])
def test_each_flag_in_the_table_of_thresholds_gives_its_row(train, rare):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    is_rare = 2 * x + rng.logistic(size=3000) > 4
    data.write(
        "d.csv", [{"x": a, "y": rare if b else "ok"} for a, b in zip(x, is_rare, strict=True)]
    )
    train("d.csv --report r.html")
    texts = Page("r.html").texts
    assert {"Precision against recall", "Calibration", "cost 10"} <= set(texts)
    rows = [texts[i - 4 : i + 1] for i, text in enumerate(texts) if text.startswith("--cost")]
    assert len(rows) > 8
    for threshold, *shares, flag in rows[3:-1:3]:
        train("d.csv --predictions p.csv", *shlex.split(flag))
        table = pd.read_csv("p.csv", dtype={"prediction": str})[1:]
        is_flagged = (table["prediction"] == rare).to_numpy()
        n_hits = np.sum(is_flagged & is_rare[1:])
        expected = [is_flagged.mean(), n_hits / is_flagged.sum(), n_hits / is_rare[1:].sum()]
        assert [float(share[:-1]) / 100 for share in shares] == pytest.approx(expected, abs=0.006)
        assert table[f"p_{rare}"][is_flagged].min() == pytest.approx(float(threshold), rel=0.05)


def test_the_curves_of_two_classes_are_those_of_the_rows():
    rng = np.random.default_rng(0)
    given = rng.beta(1, 8, 50_000)
    is_positive = rng.random(50_000) < given / 2
    ranks = ranking.histogram(given, is_positive, np.ones(50_000))
    said, found = ranking.calibration(ranks, 10)
    assert len(said) == 10
    np.testing.assert_allclose(found, said / 2, rtol=0.15)
    precision, recall = ranking.precision_and_recall(ranks)
    at = np.searchsorted(recall, np.mean(given[is_positive] > 0.2))
    assert precision[at] == pytest.approx(is_positive[given > 0.2].mean(), abs=0.002)


def test_a_rare_word_that_matters_is_found_among_common_ones(train):
    def row(i):
        words = " ".join(f"w{(i * j) % 97}" for j in range(1, 30))
        return {"note": words + " free" * (i % 10 == 0), "y": i % 10 == 0}

    data.write("d.csv", [row(i) for i in range(500)])
    train("d.csv --kind note=text --report r.html")
    assert Page("r.html").features()[0] == "note:free"


@pytest.mark.parametrize(
    ("text", "n_plots"),
    [
        ("a,y\n1,x\n", 2),
        ("a,y\n1,x\n2,x\n", 4),
        ("a,y\n" + "".join(f"{i},c{i}\n" for i in range(80)), 4),
    ],
    ids=["no scored row", "one scored row", "80 classes"],
)
def test_odd_runs_have_a_page(train, text, n_plots):
    Path("d.csv").write_text(text)
    train("d.csv --task classification --report r.html")
    assert Page("r.html").tags.count("svg") == n_plots


def test_the_curves_grow_with_the_logarithm_of_the_stream():
    rows = [1]
    while rows[-1] < 10**12:
        rows.append(trace.next_point(rows[-1] + 1))
    assert rows[:20] == list(range(1, 21))
    assert len(rows) < 600


def test_a_network_claims_no_bound(train, cli):
    data.write("rows.csv", data.rows(200))
    risk = train("rows.csv --model neural --n-hidden 8 --report page.html --save model")["risk"]
    assert (risk["bound"], risk["gap"], risk["guaranteed"]) == (None, None, False)
    page = Path("page.html").read_text("utf-8")
    assert "not convex" in page
    assert "6GDR" not in page
    assert "not convex" in cli("inspect model").out


def test_a_short_run_has_several_labelled_ticks():
    from streamlearn._runs.report import plots

    svg = plots.risk([(row, row, 0.5, *[np.nan] * 3) for row in (20, 100, 600)], "")
    assert all(f">{tick}</text>" in svg for tick in (50, 100, 200, 500))
