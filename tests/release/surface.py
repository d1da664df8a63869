"""The public names, arguments and flags.

At a release, `python -m tests.release.surface` adds the new ones to the record.
"""

import argparse
import dataclasses
import importlib
import inspect
from operator import attrgetter
from unittest import mock

import numpy as np

import streamlearn as sl
from streamlearn._runs.families import FAMILIES
from streamlearn._sources.options import KAFKA_OPTIONS, PUBLIC_OPTIONS

from . import command, records

RECORD = records.HERE / "surface.json"
MODULES = ("", ".batch", ".kernels", ".sklearn", ".testing", ".theory")
ATTRIBUTE = "attribute"


def python_surface():
    """Each public name, with its parameters if it can be called."""
    surface = {}
    for path, value in public_values().items():
        surface[path] = _parameters(value) if callable(value) else ATTRIBUTE
        if inspect.isclass(value):
            surface |= _members(path, value)
    for path, example in examples().items():
        surface |= {f"{path}.{name}": ATTRIBUTE for name in attributes(example)}
        if path not in surface:
            surface |= _members(path, type(example))
    for path, names in hidden_options().items():
        surface |= {f"{path}(**options).{name}": ATTRIBUTE for name in names}
    return surface


def public_values():
    modules = (importlib.import_module(f"streamlearn{name}") for name in MODULES)
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def hidden_options():
    """The names that each `**options` takes."""
    models = [model for own in FAMILIES.values() for model in (own.classifier, own.regressor)]
    passed_on = {
        "read": PUBLIC_OPTIONS | _keywords(sl.read_batches),
        "read_batches": PUBLIC_OPTIONS,
        "train": PUBLIC_OPTIONS | _keywords(sl.LateLabels, *models),
        "train_on_cluster": PUBLIC_OPTIONS - set(KAFKA_OPTIONS),
        "testing.KernelSgd": _keywords(sl.testing.ProjectedSgd),
    }
    return {
        f"streamlearn.{name}": names - set(inspect.signature(attrgetter(name)(sl)).parameters)
        for name, names in passed_on.items()
    }


def attributes(example):
    """Those that an object has, and its class may not declare."""
    names = dir(example) if "__dir__" in vars(type(example)) else getattr(example, "__dict__", ())
    return {name for name in names if name[0] != "_"}


def command_surface():
    """Each sub-command's flags and positional arguments, with what they accept."""
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.side_effect = KeyboardInterrupt
        command.main([])
    return dict(_flags("streamlearn", parse.call_args.args[0]))


def examples():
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
        "streamlearn.testing.ProjectedSgd": sl.testing.ProjectedSgd(X, y, loss="squared", radius=1),
        "streamlearn.testing.KernelSgd": sl.testing.KernelSgd(X @ X.T, y, loss="squared", radius=1),
        "check_certificate()": sl.testing.check_certificate(sl.LinearRegressor()),
        "train()": sl.train([({"a": a}, b) for a, b in X.tolist()], model=sl.LinearRegressor()),
        "LinearClassifier.iterate()": sl.LinearClassifier().iterate("last"),
        "KernelRegressor.iterate()": sl.KernelRegressor().iterate("last"),
        "MultiTargetLinearRegressor.iterate()": sl.MultiTargetLinearRegressor().iterate("last"),
        "members[0]": sl.AutoRegressor().members[0],
        "expansion": sl.KernelRegressor().expansion,
        "directions()[0]": network.directions()[0],
        "tune().best": sl.batch.tune(sl.LinearRegressor(), X, y, {"l2": [0]}).best,
    }


def own_members(cls):
    """A class's public members, without those that River, scikit-learn or ASGI define."""
    return {
        name: member
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("streamlearn")
        for name, member in vars(base).items()
        if name[0] != "_" or (name == "__call__" and not inspect.iscoroutinefunction(member))
        if not type(member).__module__.startswith("sklearn")
    }


def _members(path, cls):
    members = {
        name: _parameters(member)[1:] if inspect.isfunction(member) else ATTRIBUTE
        for name, member in own_members(cls).items()
    }
    if dataclasses.is_dataclass(cls):
        members |= {field.name: ATTRIBUTE for field in dataclasses.fields(cls)}
    return {f"{path}.{name}": member for name, member in members.items()}


def _keywords(*functions):
    parameters = (p for own in functions for p in inspect.signature(own).parameters.values())
    return {p.name for p in parameters if p.kind == p.KEYWORD_ONLY}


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
