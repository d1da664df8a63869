"""Models from flags and from files, and readers that suit them."""

import argparse
import dataclasses
import functools
from threading import Event
from typing import Any

import streamlearn

from .._core.compiler import on_compile
from .._estimators.options import resolve_kernel
from .._sources import Options, Reader, Schema
from .._storage.models import load_with_extras
from . import taught
from .console import say
from .flags import MODEL_OPTIONS, MODELS, flag_name

_COMPRESSIONS = {"random-features": "RandomFeatures", "nystrom": "Nystrom"}


def create(args: argparse.Namespace, task: str) -> Any:
    _announce_compiling()
    family = args.model or "auto"
    return _class(family, task)(**_options(args, family, task, current={}))


def load(path: str) -> tuple[Any, dict[str, Any]]:
    """The model, and what was saved beside it."""
    _announce_compiling()
    model, extras = load_with_extras(path)
    if family(model) not in MODELS or type(model) is not _class(family(model), task(model)):
        raise ValueError(f"{path} holds a {type(model).__name__}, which only Python can use")
    return model, extras


def check_flags(args: argparse.Namespace, model: Any, path: str) -> None:
    """A saved model's options are fixed, so flags can only repeat them."""
    advice = "start a new model to change that"
    if args.model not in (None, family(model)):
        raise ValueError(f"{path} has --model {family(model)}; {advice}")
    current = model._options()
    if "kernel" in current:
        current["kernel"] = resolve_kernel(current["kernel"])
    for name, value in _options(args, family(model), task(model), current).items():
        if value != current[name]:
            raise ValueError(f"{path} has {name}={current[name]}, not {value}; {advice}")


def family(model: Any) -> str:
    return type(model).__name__.removesuffix("Classifier").removesuffix("Regressor").lower()


def task(model: Any) -> str:
    return "classification" if type(model).__name__.endswith("Classifier") else "regression"


def classes(model: Any) -> list[Any] | None:
    return getattr(model, "classes", None)


def attachments(model: Any) -> dict[str, Any]:
    """What travels with the model: the "schema" of its input, and its last run's "scores"."""
    return model._engine.attachments


def reader_for(
    model: Any,
    sources: list[str],
    options: Options,
    *,
    labelled: bool = True,
    position: dict[str, Any] | None = None,
    stop: Event | None = None,
) -> Reader:
    """Reads the sources as the model's own were read."""
    if saved := attachments(model).get("schema"):
        schema = Schema.from_dict(saved)
        return Reader(
            sources, options, schema=schema, position=position, labelled=labelled, stop=stop
        )
    # The model was taught in Python, so only its features can say what the columns are.
    options = dataclasses.replace(options, task=options.task or (task(model) if labelled else None))
    features = model._engine.vocabulary.features
    decide = functools.partial(taught.schema_for, features, task(model), labelled)
    reader = Reader(sources, options, labelled=labelled, stop=stop, decide=decide)
    try:
        if labelled:
            _check_labels(reader, model)
    except ValueError:
        reader.close()
        raise
    return reader


def _check_labels(reader: Reader, model: Any) -> None:
    if reader.schema.task != task(model):
        raise ValueError(f"the model's task is {task(model)}; start a new model to change that")
    theirs, ours = reader.first_classes(), classes(model)
    if theirs and ours and isinstance(theirs[0], str) != isinstance(ours[0], str):
        raise ValueError(f"the model has labels like {ours[0]!r}, but the input has {theirs[0]!r}")


@functools.cache
def _announce_compiling() -> None:
    on_compile(lambda: say("Compiling for this machine; later runs reuse the result."))


def _class(family: str, task: str) -> Any:
    role = "Classifier" if task == "classification" else "Regressor"
    return getattr(streamlearn, family.title() + role)


def _takes(family: str, task: str, option: str) -> bool:
    names = {field.name for field in dataclasses.fields(_class(family, task))}
    return ("kernel" if option == "bandwidth" else option) in names


def _options(
    args: argparse.Namespace, family: str, task: str, current: dict[str, Any]
) -> dict[str, Any]:
    """The flags that were given, as the estimator's arguments."""
    given = {name: value for name in MODEL_OPTIONS if (value := getattr(args, name)) is not None}
    for name in given:
        if not _takes(family, task, name):
            others = " or ".join(f"--model {f}" for f in MODELS if _takes(f, task, name))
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


def _compression(text: str) -> Any:
    if text == "none":
        return None
    kind, *sizes = text.split(":")
    if kind in _COMPRESSIONS and all(size.isdecimal() for size in sizes):
        cls = getattr(streamlearn, _COMPRESSIONS[kind])
        if len(sizes) <= len(dataclasses.fields(cls)):
            return cls(*map(int, sizes))
    raise ValueError(
        f"--compression must be random-features[:N[:AFTER]], nystrom[:N] or none, not {text!r}"
    )
