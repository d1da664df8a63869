"""The flags for a model, as an estimator's arguments."""

import argparse
import dataclasses
import functools
import itertools
from typing import Any

from .._compression import Nystrom, RandomFeatures
from .._console import say
from .._estimators.options import resolve_kernel
from .._jit.compiler import on_compile
from .._runs import internals
from .._runs.families import FAMILIES, Family, Model, family_of, task_of
from .._sources import Schema
from .._sources.schema import listing
from .flags import MODEL_OPTIONS, flag_name

_COMPRESSIONS: dict[str, type[RandomFeatures | Nystrom]] = {
    "random-features": RandomFeatures,
    "nystrom": Nystrom,
}


@functools.cache
def announce_compiling() -> None:
    """Explain the wait, should this process have to compile. Call it before making any model."""
    on_compile(lambda: say("Compiling for this machine; later runs reuse the result."))


def create(args: argparse.Namespace, schema: Schema) -> Model:
    model = new_model(args, schema.task)
    for name in itertools.chain(*args.crosses or ()):
        _check_crossed(name, schema)
    return model


def new_model(args: argparse.Namespace, task: str) -> Model:
    family = FAMILIES[args.model or "auto"]
    return family.estimator(task)(**_options(args, family, task, current={}))


def without_seed(args: argparse.Namespace) -> argparse.Namespace:
    """The flags, for a model that takes no seed or has its own, if --seed is for --shuffle."""
    return argparse.Namespace(**vars(args) | {"seed": None}) if args.shuffle else args


def takes_seed(args: argparse.Namespace) -> bool:
    return _takes(FAMILIES[args.model or "auto"], "regression", "seed")


def check_flags(args: argparse.Namespace, model: Model, path: str) -> None:
    """Refuse flags that differ from the options of a saved model, which cannot change."""
    family, advice = family_of(model), "start a new model to change that"
    if args.model not in (None, family.name):
        raise ValueError(f"{path} has --model {family.name}; {advice}")
    current = internals.options(model)
    if "kernel" in current:
        current["kernel"] = resolve_kernel(current["kernel"])
    for name, value in _options(args, family, task_of(model), current).items():
        if value != current[name]:
            raise ValueError(f"{path} has {name}={current[name]}, not {value}; {advice}")


def _check_crossed(name: str, schema: Schema) -> None:
    """Where rows name their own features, any name may yet come."""
    if name in schema.features() or (schema.sparse and name not in schema.kinds):
        return
    if kind := schema.kinds.get(name):
        raise ValueError(f"--cross needs features, but the column {name!r} is of the kind {kind}")
    raise ValueError(
        f"--cross: there is no column {name!r}; there are {listing(schema.features())}"
    )


def _takes(family: Family, task: str, option: str) -> bool:
    return family.takes("kernel" if option == "bandwidth" else option, task)


def _options(
    args: argparse.Namespace, family: Family, task: str, current: dict[str, Any]
) -> dict[str, Any]:
    """The flags that were given, as the estimator's arguments."""
    given = {name: value for name in MODEL_OPTIONS if (value := getattr(args, name)) is not None}
    for name in given:
        if not _takes(family, task, name):
            takers = (other for other in FAMILIES.values() if _takes(other, task, name))
            others = " or ".join(f"--model {other.name}" for other in takers)
            others += ", or --shuffle" * (name == "seed" and "shuffle" in args)
            raise ValueError(f"{flag_name(name)} needs {others or '--task regression'}")
    if given.get("clip") == "none":
        given["clip"] = None
    if "compression" in given:
        given["compression"] = _compression(given["compression"])
    if "kernel" in given:
        given["kernel"] = resolve_kernel(given["kernel"])
    if "bandwidth" in given:
        kernel = resolve_kernel(given.get("kernel") or current.get("kernel", "abel"))
        given["kernel"] = dataclasses.replace(kernel, bandwidth=given.pop("bandwidth"))
    return given


def _compression(text: str) -> RandomFeatures | Nystrom | None:
    if text == "none":
        return None
    kind, *sizes = text.split(":")
    if kind in _COMPRESSIONS and all(size.isdecimal() for size in sizes):
        cls = _COMPRESSIONS[kind]
        if len(sizes) <= len(dataclasses.fields(cls)):
            return cls(*map(int, sizes))
    raise ValueError(
        f"--compression must be random-features[:N[:AFTER]], nystrom[:N] or none, not {text!r}"
    )
