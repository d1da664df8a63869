"""The public names, arguments and flags.

At a release, `python -m tests.release.surface` adds the new ones to the record.
"""

import argparse
import dataclasses
import importlib
import inspect
from unittest import mock

import numpy as np

import streamlearn as sl

from . import command, records

RECORD = records.HERE / "surface.json"
MODULES = ("", ".batch", ".kernels", ".sklearn", ".theory")
ATTRIBUTE = "attribute"


def python_surface():
    """Each public name, with its parameters if it can be called."""
    surface = {}
    for module in (importlib.import_module(f"streamlearn{name}") for name in MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            surface[path] = _parameters(value) if callable(value) else ATTRIBUTE
            if inspect.isclass(value):
                surface |= _members(path, value)
    for path, example in _examples().items():
        surface |= {f"{path}.{name}": ATTRIBUTE for name in vars(example) if name[0] != "_"}
        if path not in surface:
            surface |= _members(path, type(example))
    return surface


def command_surface():
    """Each sub-command's flags and positional arguments, with what they accept."""
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.side_effect = KeyboardInterrupt
        command.main([])
    return dict(_flags("streamlearn", parse.call_args.args[0]))


def _examples():
    """Objects with attributes that their classes do not declare, or whose classes have no name."""
    X = np.arange(40.0).reshape(20, 2) % 7
    y = (X[:, 0] > 3).astype(int)
    network = sl.NeuralRegressor()
    for x, target in zip(X.tolist(), y.tolist(), strict=True):
        network.learn_one(dict(enumerate(x)), target)
    return {
        "streamlearn.ConformalRegressor": sl.ConformalRegressor(network),
        "streamlearn.LateLabels": sl.LateLabels(network),
        "streamlearn.batch.ERMClassifier": sl.batch.ERMClassifier(l2=1).fit(X, y),
        "streamlearn.batch.EarlyStoppingClassifier": sl.batch.EarlyStoppingClassifier().fit(X, y),
        "streamlearn.batch.FalkonClassifier": sl.batch.FalkonClassifier().fit(X, y),
        "streamlearn.sklearn.LinearClassifier": sl.sklearn.LinearClassifier().fit(X, y),
        "members[0]": sl.AutoRegressor().members[0],
        "expansion": sl.KernelRegressor().expansion,
        "directions()[0]": network.directions()[0],
        "tune().best": sl.batch.tune(sl.LinearRegressor(), X, y, {"l2": [0]}).best,
    }


def _members(path, cls):
    """Without those that River or scikit-learn supply."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("streamlearn"):
            for name, member in vars(base).items():
                if name[0] != "_" and not type(member).__module__.startswith("sklearn"):
                    is_method = inspect.isfunction(member)
                    members[name] = _parameters(member)[1:] if is_method else ATTRIBUTE
    if dataclasses.is_dataclass(cls):
        members |= {field.name: ATTRIBUTE for field in dataclasses.fields(cls)}
    return {f"{path}.{name}": member for name, member in members.items() if name[0] != "_"}


def _parameters(function):
    """As they are written, without annotations: ["x", "*", "w=1.0", "**"]."""
    written = []
    for p in inspect.signature(function).parameters.values():
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            written.append("*" if p.kind == p.VAR_POSITIONAL else "**")
            continue
        if p.kind == p.KEYWORD_ONLY and "*" not in written:
            written.append("*")
        written.append(p.name if p.default is p.empty else f"{p.name}={p.default!r}")
    return written


def _flags(prefix, parser):
    positions = iter(range(1, 100))
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, subparser in action.choices.items():
                yield from _flags(f"{prefix} {name}", subparser)
            continue
        for name in action.option_strings or [f"argument {next(positions)}"]:
            yield (
                f"{prefix} {name}",
                {
                    "values": action.nargs,
                    "choices": list(action.choices or ()),
                    "default": action.default,
                    "required": action.required,
                    "repeats": isinstance(action, argparse._AppendAction),
                },
            )


if __name__ == "__main__":
    recorded = records.read(RECORD) if RECORD.exists() else {}
    records.write(RECORD, dict(sorted((recorded | python_surface() | command_surface()).items())))
