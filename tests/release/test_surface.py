"""Every call and command that a release accepted still means the same. Additions are free."""

import itertools

import pytest

import streamlearn as sl

from . import records, surface

RECORDED = records.read(surface.RECORD)
FLAGS = {name: flag for name, flag in RECORDED.items() if isinstance(flag, dict)}
NAMES = {name: entry for name, entry in RECORDED.items() if name not in FLAGS}
READING_DEFAULTS = {  # which `**options` hides from a signature
    **dict.fromkeys(["task", "weight", "id", "time", "missing", "default_label", "kafka_config"]),
    **dict.fromkeys(["format", "delimiter", "decimal", "encoding", "header", "date_order"]),
    "kinds": {},
    "ignore": (),
    "keep_case": False,
    "on_error": "stop",
    "until_caught_up": False,
    "kafka_timeout": 30.0,
}


def accepts_the_same_calls(new, old):
    if surface.ATTRIBUTE in (new, old):
        return new == old
    positional = list(itertools.takewhile(lambda parameter: parameter[0] != "*", old))
    return (
        new[: len(positional)] == positional
        and set(old) - {"*"} <= set(new)
        and all("=" in added or added[0] == "*" for added in set(new) - set(old))
    )


def accepts_the_same_words(new, old):
    return set(old["choices"]) <= set(new["choices"]) and new | {"choices": old["choices"]} == old


def broken(found, recorded, is_compatible):
    return {
        name: {"was": old, "is": found.get(name)}
        for name, old in recorded.items()
        if name not in found or not is_compatible(found[name], old)
    }


def test_the_names_and_arguments_remain():
    assert broken(surface.python_surface(), NAMES, accepts_the_same_calls) == {}


def test_the_options_for_reading_remain(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a,colour,y\n1.5,Red,no\n2.5,red,yes\n")
    rows = [({"a": 1.5, "colour": "Red"}, "no"), ({"a": 2.5, "colour": "Red"}, "yes")]
    assert list(sl.read(path, **READING_DEFAULTS)) == list(sl.read(path)) == rows


def test_the_commands_and_flags_remain():
    assert broken(surface.command_surface(), FLAGS, accepts_the_same_words) == {}


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        (["x", "y=1", "extra=0", "*", "z=2", "more=3"], True),
        (["x", "y=1", "z=2"], True),
        (["y=1", "x", "*", "z=2"], False),
        (["x", "*", "y=1", "z=2"], False),
        (["x", "y=1", "*", "z=3"], False),
        (["x", "y=1", "*", "z=2", "needed"], False),
    ],
)
def test_only_additions_count_as_compatible(new, is_compatible):
    assert accepts_the_same_calls(new, ["x", "y=1", "*", "z=2"]) == is_compatible
