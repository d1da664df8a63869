"""`help()` describes every public parameter and attribute, and none that does not exist."""

import functools
import inspect
import re
import subprocess
import sys

import pytest

import streamlearn as sl
from streamlearn._docstrings import inherit_docs

from .release import surface

PUBLIC = {path: value for path, value in surface.public_values().items() if callable(value)}
HIDDEN = surface.hidden_options()
RESULTS = (sl.RiskReport, sl.batch.Tuning)  # which users read, and do not construct
PROPERTY = (property, functools.cached_property)


@pytest.fixture(scope="module")
def examples():
    return surface.examples()


def described(documented, *headings):
    """The names with a description under these headings, with any repeats."""
    names, heading = [], None
    for line in inspect.cleandoc(documented.__doc__ or "").splitlines():
        if not line.startswith(" "):
            heading = line.removesuffix(":")
        elif heading in headings and (entry := re.match(r" {4}\**(\w+): \S", line)):
            names.append(entry[1])
    return sorted(names)


def parameters(function):
    """Without a River method's `**_`, which is ignored."""
    return sorted(inspect.signature(function).parameters.keys() - {"self", "_"})


def faults_of_members(cls):
    faults = {}
    for name, member in surface.own_members(cls).items():
        if inspect.isfunction(member) and described(member, "Args") != parameters(member):
            faults[name] = f"takes {parameters(member)}, but describes {described(member, 'Args')}"
        elif (inspect.isfunction(member) or isinstance(member, PROPERTY)) and not member.__doc__:
            faults[name] = "has no docstring"
    return faults


@pytest.mark.parametrize("path", PUBLIC)
def test_the_parameters_described_are_those_taken(path):
    value = PUBLIC[path]
    taken = parameters(value)
    assert ("options" in taken) == (path in HIDDEN)
    heading = "Attributes" if value in RESULTS else "Args"
    assert described(value, heading) == [name for name in taken if name != "options"]
    assert described(value, "Keyword Args") == sorted(HIDDEN.get(path, ()))


@pytest.mark.parametrize("path", [path for path, value in PUBLIC.items() if inspect.isclass(value)])
def test_each_method_and_property_is_described(path):
    assert faults_of_members(PUBLIC[path]) == {}


def test_the_attributes_described_are_those_held(examples):
    for path, example in examples.items():
        cls = type(example)
        held = surface.attributes(example) | set(getattr(cls, "_fields", ()))
        held -= set(described(cls, "Args"))
        held -= {name for name in held if f"`{name}`" in cls.__doc__}  # as an iterate lists its own
        attributes = set(described(cls, "Attributes"))
        assert held <= attributes, path
        assert all(hasattr(example, name) for name in attributes - {"feature_names_in_"}), path
        assert faults_of_members(cls) == {}, path


@pytest.mark.parametrize("name", ["prefers_quantity", "as_released", "colour"])
def test_the_reader_takes_no_option_that_is_not_described(name):
    for function in (sl.read, sl.read_batches, sl.train):
        with pytest.raises(TypeError, match=f"option '{name}'"):
            function("river:Phishing", **{name: True})


def test_the_nearest_description_is_inherited():
    class Base:
        """Shared.

        Args:
            a: The base's a.
            b: The base's b,
                on two lines.
            c: The base's c.
            d: The base's d.

        Attributes:
            e: The base's e.
        """

    @inherit_docs(but=["d"])
    class Child(Base):
        """Summary.

        Args:
            a: Its own a.

        Examples:
            Last.
        """

        def __init__(self, a, b, **options): ...

    assert Child.__doc__.split("\n\n") == [
        "Summary.",
        "Args:\n    a: Its own a.\n    b: The base's b,\n        on two lines.",
        "Keyword Args:\n    c: The base's c.",
        "Attributes:\n    e: The base's e.",
        "Examples:\n    Last.",
    ]


@pytest.mark.slow
def test_the_package_works_without_docstrings():
    code = (
        "import streamlearn as sl; [getattr(sl, name) for name in [*sl.__all__, 'sklearn']];"
        "print(sl.train.__doc__, sl.train('river:Phishing', model='linear').scores['rows'])"
    )
    done = subprocess.run([sys.executable, "-OO", "-c", code], capture_output=True, text=True)
    assert done.stdout == "None 1250\n", done.stderr
