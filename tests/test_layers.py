"""Imports run one way, wherever in a module they stand: in functions too, and for types only."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = "streamlearn"

# A part may import itself, and the parts on later lines.
LAYERS = [
    {"__init__", "__main__"},
    {"_cli", "_scripts"},
    {"_console", "_server"},
    {"_runs", "sklearn", "testing"},
    {"batch", "_sources", "_merging"},
    {"_tuning"},
    {"_scikit"},
    {"_estimators"},
    {"_encoding", "_storage"},
    {"kernels"},
    {"_core"},
    {"_jit"},
    {"theory", "_compression", "_scoring", "_locks", "_cores", "_blas", "_plotting"},
    {"_checks", "_docstrings", "_text"},
]
DEPTHS = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}

COMPILERS = ("numba", "llvmlite")
CONSOLE = ("argparse", "print", "input", "sys.stdout", "sys.stderr")
PRIVATE_STATE = ("_engine", "_options", "_state", "_restore")


class Package:
    """Parsed modules. Each of the methods that tests call returns the faults that it finds."""

    def __init__(self, sources):
        """`sources` has each module's text, under its path within the package."""
        self.trees, self.folders = {}, {}
        for path, text in sources.items():
            parts = (PACKAGE, *Path(path).with_suffix("").parts)
            module = ".".join(parts).removesuffix(".__init__")
            self.trees[module], self.folders[module] = ast.parse(text), parts[:-1]
        self.names = {module: set(self._imported_names(module)) for module in self.trees}
        self.graph = {module: set(self._imported_modules(module)) for module in self.trees}

    def unplaced_parts(self):
        return sorted({part_of(module) for module in self.trees} - DEPTHS.keys())

    def wrong_way_imports(self):
        return sorted(
            f"{module} imports {other}"
            for module, others in self.graph.items()
            for other in others
            if part_of(other) != part_of(module)
            and DEPTHS[part_of(other)] <= DEPTHS[part_of(module)]
        )

    def cycles(self):
        try:
            graphlib.TopologicalSorter(self.graph).prepare()
        except graphlib.CycleError as error:
            return [" imports ".join(reversed(error.args[1]))]
        return []

    def compilers_outside_jit(self):
        return sorted(
            f"{module} imports {name}"
            for module, names in self.names.items()
            for name in names
            if name.partition(".")[0] in COMPILERS and part_of(module) != "_jit"
        )

    def console_in_runs(self):
        return sorted(
            f"{module} uses {name}"
            for module in self._modules_of("_runs")
            for name in self.names[module] | set(self._mentioned_names(module))
            if any(f"{name}.".startswith(f"{banned}.") for banned in CONSOLE)
        )

    def flags_in_runs(self):
        return sorted(
            f"{module} mentions {flag}"
            for module in self._modules_of("_runs")
            for node in ast.walk(self.trees[module])
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            for flag in node.value.split()
            if flag.startswith("--") and flag[2:3].isalpha()
        )

    def private_state_outside_internals(self):
        return sorted(
            f"{module} reads {ast.unparse(node)}"
            for module in self._modules_of("_runs", "_cli", "_scripts", "_server")
            for node in ast.walk(self.trees[module])
            if isinstance(node, ast.Attribute) and node.attr in PRIVATE_STATE
            if ast.unparse(node.value) != "self" and module != f"{PACKAGE}._runs.internals"
        )

    def _modules_of(self, *parts):
        return [module for module in self.trees if part_of(module) in parts]

    def _imported_names(self, module):
        for node in ast.walk(self.trees[module]):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                folder = self.folders[module]
                base = folder[: len(folder) + 1 - node.level] if node.level else ()
                for alias in node.names:
                    yield ".".join(filter(None, [*base, node.module, alias.name]))

    def _imported_modules(self, module):
        for name in self.names[module] - {f"{PACKAGE}.__version__"}:
            if name.partition(".")[0] == PACKAGE:
                yield name if name in self.trees else name.rpartition(".")[0]

    def _mentioned_names(self, module):
        nodes = ast.walk(self.trees[module])
        return (ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute))


def part_of(module):
    return f"{module}.__init__".split(".")[1]


RULES = {
    Package.unplaced_parts: [{"_new/a.py": ""}],
    Package.wrong_way_imports: [
        {"_core/a.py": "from .._runs import b", "_runs/b.py": ""},
        {"_runs/b/__init__.py": "def f():\n from ..._cli.a import g", "_cli/a.py": ""},
        {"_sources/a.py": "if TYPE_CHECKING:\n import streamlearn._merging", "_merging.py": ""},
        {"_storage/a.py": "import streamlearn", "__init__.py": ""},
        {"_cli/a.py": "from .. import LinearClassifier", "__init__.py": ""},
    ],
    Package.cycles: [
        {"_runs/a.py": "from . import b", "_runs/b.py": "def f():\n from .a import g"},
        {"_runs/__init__.py": "from .a import f", "_runs/a.py": "from . import NAME"},
    ],
    Package.compilers_outside_jit: [
        {"_core/a.py": "from numba.core import types"},
        {"_sources/a.py": "def f():\n import llvmlite"},
    ],
    Package.console_in_runs: [
        {"_runs/a.py": text}
        for text in ("from argparse import Namespace", "print(1)", "sys.stderr.write('')")
    ],
    Package.flags_in_runs: [{"_runs/a.py": "raise ValueError(f'{x}; give --from')"}],
    Package.private_state_outside_internals: [{"_cli/a.py": "run.model._engine.codec"}],
}


@pytest.fixture(scope="module")
def package():
    root = Path(__file__).parents[1] / PACKAGE
    sources = {path.relative_to(root): path.read_text("utf-8") for path in root.rglob("*.py")}
    sources[Path("__init__.py")] += (root / "__init__.pyi").read_text("utf-8")  # imported lazily
    found = Package(sources)
    assert f"{PACKAGE}._runs.run" in found.graph[f"{PACKAGE}._runs.checkpoint"]
    return found


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_the_package_has_no(package, rule):
    assert rule(package) == []


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_a_breach_is_found(rule):
    for sources in RULES[rule]:
        assert rule(Package(sources)), sources
