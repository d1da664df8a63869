"""The manual's code runs, prints what its page shows, and quotes the source as it is.

A page's Python blocks run in order and share their names. A `text` block straight after a block of
code is its output, where `...` stands for anything. A Python block that opens with a path, such as
`# streamlearn/_core/sgd.py`, is an excerpt of that file, and is compared with it instead.
"""

import contextlib
import doctest
import importlib
import io
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamlearn as sl

from .dask_cluster import in_process_client
from .kafka.conftest import _in_empty_folder, cluster, spawn, topic  # noqa: F401

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)

# Pages that need files, a server or a cluster, and where their tests are. Others run as they are.
OWN_TESTS = {
    "docs/clusters.md": "test_manual.py",
    "docs/kafka.md": "test_manual.py",
    "docs/late-labels.md": "test_manual.py",
    "docs/serving.md": "server/test_command.py",
    "docs/testing.md": "test_manual.py",
    "docs/tutorial.md": "test_manual.py",
}
ADDRESS = "http://127.0.0.1:8000"  # of the tutorial's server
SLOW = {"docs/learners.md", "docs/scripts.md"}


class Block(NamedTuple):
    page: str
    line: int
    language: str
    code: str
    output: str | None

    @property
    def quoted_file(self):
        found = re.match(r"# (streamlearn/\S+\.py)\n", self.code)
        return found and found[1]

    @property
    def is_runnable(self):
        return self.language in ("python", "pycon", "py") and not self.quoted_file

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks(page):
    text = (ROOT / page).read_text("utf-8")
    for fence in FENCE.finditer(text):
        after = FENCE.match(text, fence.end() + len("\n\n"))
        output = textwrap.dedent(after[3]) if after and after[2] == "text" else None
        line = text.count("\n", 0, fence.start(3)) + 1
        yield Block(page, line, fence[2], textwrap.dedent(fence[3]), output)


def check_output(block, printed):
    if block.output is not None:
        pattern = ".*".join(map(re.escape, block.output.rstrip().split("...")))
        assert re.fullmatch(pattern, printed.rstrip(), re.DOTALL), f"{block} prints:\n{printed}"


def run_python(block, names):
    """Returns what it prints."""
    if block.code.startswith(">>> "):
        test = doctest.DocTestParser().get_doctest(block.code, names, str(block), None, None)
        assert not doctest.DocTestRunner(verbose=False).run(test, clear_globs=False).failed
        names.update(test.globs)
        return ""
    code = compile("\n" * (block.line - 1) + block.code, str(ROOT / block.page), "exec")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    check_output(block, printed.getvalue())
    return printed.getvalue()


def with_stand_ins(block, stand_ins):
    for made_up, stand_in in stand_ins.items():
        block = block._replace(code=block.code.replace(made_up, stand_in))
    return block


def run_page(page, stand_ins=None, **names):
    """Runs the page's Python, with a stand-in for each address or path that it makes up."""
    runnable, stand_ins = [block for block in blocks(page) if block.is_runnable], stand_ins or {}
    assert all(any(made_up in block.code for block in runnable) for made_up in stand_ins)
    names["__name__"] = "page"
    printed = "".join(run_python(with_stand_ins(block, stand_ins), names) for block in runnable)
    return names, printed


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW))
        for page in PAGES
        if page not in OWN_TESTS and any(block.is_runnable for block in blocks(page))
    ],
)
def test_the_python_of_a_page(page):
    run_page(page)


@pytest.mark.parametrize(("page", "where"), OWN_TESTS.items())
def test_a_page_that_is_set_aside_has_a_test(page, where):
    assert page in PAGES
    sources = (path.read_text("utf-8") for path in (ROOT / "tests").glob(where))
    mention = re.compile(rf'^(?!    "docs/).*\b{re.escape(Path(page).name)}"', re.MULTILINE)
    assert any(map(mention.search, sources))


@pytest.mark.parametrize("page", PAGES)
def test_no_block_of_code_is_missed(page):
    """As one with an unusual fence would be."""
    fences = re.findall(r"^[ >]*(?:```|~~~)", (ROOT / page).read_text("utf-8"), re.MULTILINE)
    assert len(fences) == 2 * len(list(blocks(page)))
    assert all(block.is_runnable for block in blocks(page) if ">>> " in block.code)


@pytest.mark.parametrize(
    "block", [block for page in PAGES for block in blocks(page) if block.quoted_file], ids=str
)
def test_an_excerpt_matches_the_source(block):
    source = (ROOT / block.quoted_file).read_text("utf-8").splitlines()
    for piece in block.code.partition("\n")[2].split("\n...\n"):
        quoted = piece.splitlines()
        starts = (
            start
            for start in range(len(source))
            if textwrap.dedent("\n".join(source[start : start + len(quoted)])).split("\n") == quoted
        )
        start = next(starts, None)
        assert start is not None, f"the source no longer has:\n{piece}"
        source = source[start + len(quoted) :]


def test_the_reference_has_every_public_name():
    reference = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/reference/*.md"))
    public = {f"streamlearn.{name}" for name in sl.__all__}
    for module in ("batch", "kernels", "sklearn", "testing", "theory"):
        names = importlib.import_module(f"streamlearn.{module}").__all__
        public |= {f"streamlearn.{module}.{name}" for name in names}
    assert public <= set(re.findall(r"^::: (\S+)$", reference, re.MULTILINE))


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} - {"docs/index.md"}


@pytest.mark.filterwarnings("ignore:the rows seem sorted")
def test_the_page_on_testing():
    names, _ = run_page("docs/testing.md")
    names["test_the_certificate_holds"]()
    assert names["model"].n_learned == 200


def test_the_page_on_late_labels():
    page = "docs/late-labels.md"
    Path("orders.jsonl").write_text(next(b.code for b in blocks(page) if b.language == "json"))
    counts = run_page(page)[0]["late"].counts
    assert (counts["waiting"], counts["matched"]) == (2, 1)
    assert sl.load("orders.late").counts == counts


def test_the_page_on_kafka(topic):  # noqa: F811
    topic.send({"amount": i, "fraud": i > 15} for i in range(20))
    stand_ins = {"kafka://localhost:9092/orders": topic.url}
    names, _ = run_page("docs/kafka.md", stand_ins, sl=sl, model=sl.LinearClassifier())
    assert names["model"].n_learned == 20


def test_the_page_on_clusters():
    for day in ("monday", "tuesday"):
        pq.write_table(pa.table({"price": range(50), "clicked": [0, 1] * 25}), f"{day}.parquet")
    with in_process_client() as client:
        stand_ins = {"tcp://HOST:8786": client.scheduler.address, "/shared/logs/": ""}
        names, printed = run_page("docs/clusters.md", stand_ins)
    assert names["model"].n_learned == 100
    assert printed == "4000 50\n"


@pytest.mark.slow
def test_the_tutorial(spawn, monkeypatch):  # noqa: F811
    """All of it but the installation. The server takes a free port in place of 8000."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]

    def serve(command):
        server = spawn(f"{command.removeprefix('streamlearn ')} --port 0", text=True)
        for line in server.stderr:
            if found := re.search(r"Serving on (http://127\.0\.0\.1:\d+)", line):
                stand_ins[ADDRESS] = found[1]
                return server
        pytest.fail(f"the server ended with status {server.wait()}")

    names, stand_ins = {}, {}
    for written in blocks("docs/tutorial.md"):
        block = with_stand_ins(written, stand_ins)
        assert ADDRESS not in block.code
        if block.language == "python":
            run_python(block, names)
        elif extra := re.fullmatch(r'pip install "\.\[(\w+)\]"\n', block.code):
            assert extra[1] in project["optional-dependencies"]
        elif block.code.startswith("streamlearn serve "):
            server, command = serve(block.code), block.code
        elif block.language != "text":
            shell = ["bash", "-ec", block.code]
            check_output(block, subprocess.check_output(shell, encoding="utf-8", timeout=300))
    assert Path("sites.html").exists()
    assert sl.load("sites.model").n_learned == 1000

    server.send_signal(signal.SIGINT)
    server.wait(60)
    serve(command)
    with urlopen(f"{stand_ins[ADDRESS]}/status") as response:
        assert json.load(response)["n_learned"] == 1251
