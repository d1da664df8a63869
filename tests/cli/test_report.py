import re
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest

from streamlearn._runs import trace

from . import data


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
    assert page.tags.count("svg") == 4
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
    assert "Residuals" in Page("resumed.html").texts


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

    points = [SimpleNamespace(row=row, n=row, online_risk=0.5) for row in (20, 100, 600)]
    svg = plots.online_risk(points)
    assert all(f">{tick}</text>" in svg for tick in (50, 100, 200, 500))
