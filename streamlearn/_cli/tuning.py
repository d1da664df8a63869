"""The `tune` command, which reads its sources three times: to count, to fit and to measure."""

import argparse
import dataclasses
import functools
import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from .._sources import Batch, Options, Reader, Schema, expand
from .._sources.bundled import PREFIX
from .._storage import atomic
from ..batch._metrics import check_metric
from ..batch._splitting import Split
from ..batch._tuning import Tuning, tune_batches
from . import files, flags, models
from .console import Progress, count, say, show, show_json
from .skipped import Skipped

RADII = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
BANDWIDTHS = [1 / 64, 1 / 16, 1 / 4, 1, 4, 16, 64]  # times √d, about the distance between rows
PLOT_FORMATS = (".png", ".svg", ".pdf")


def tune(args: argparse.Namespace) -> int:
    sources, options = expand(args.sources), flags.reading_options(args)
    _check_flags(args, sources)
    seed, args.model = args.seed or 0, args.model or "linear"
    if args.shuffle and args.model in ("linear", "auto"):  # the seed is for the shuffle alone
        args.seed = None
    with closing(Reader(sources, options)) as reader:
        schema = reader.schema
        model, grid = _model_and_grid(args, schema)
        metric = check_metric(model, args.metric or _default_metric(model, grid), grid)
        say(*schema.describe())
        n_rows, skipped = _count(reader)

    parts = Split(n_rows, args.split, args.shuffle, seed)
    batches = functools.partial(_labelled, sources, options, schema)
    tuning = tune_batches(model, batches, parts, grid, metric, args.level)
    if args.save:
        models.attachments(tuning.model).update(schema=schema.to_dict())
        tuning.model.save(args.save)
    if args.plot:
        from .report import trade_off

        atomic.write(args.plot, trade_off.picture(tuning, Path(args.plot).suffix[1:].lower()))
    if args.json:
        show_json(_results(tuning, schema, skipped))
    else:
        show(str(tuning).splitlines())
    return 0


def _check_flags(args: argparse.Namespace, sources: list[str]) -> None:
    for source in sources:
        if not source.startswith(PREFIX) and (source == "-" or not Path(source).is_file()):
            raise ValueError(f"tune reads its input three times, so {source} must be a plain file")
    if args.plot and Path(args.plot).suffix.lower() not in PLOT_FORMATS:
        raise ValueError(f"--plot needs a name that ends in {', '.join(PLOT_FORMATS)}")
    files.check_outputs({"--plot": args.plot, "--save": args.save}, sources)


def _model_and_grid(args: argparse.Namespace, schema: Schema) -> tuple[Any, dict[str, list[Any]]]:
    """The model has the grid's first values, since a flag may need one: l1 needs a radius."""
    grid: dict[str, list[Any]] = {}
    for name, values in args.grid or _default_grid(args.model, schema):
        if getattr(args, name) is not None:
            raise ValueError(f"{flags.flag_name(name)} is being tuned; give its values in --grid")
        grid.setdefault(name, []).extend(values)
    first = vars(args) | {name: values[0] for name, values in grid.items()}

    def create(changes: dict[str, Any]) -> Any:
        return models.create(argparse.Namespace(**first | changes), schema.task)

    for name, values in grid.items():
        candidates = [create({name: value}) for value in values]  # checks them early
        if name in ("clip", "compression"):  # the flag's words are not the option's values
            grid[name] = [getattr(candidate, name) for candidate in candidates]
    return create({}), grid


def _default_grid(family: str, schema: Schema) -> list[tuple[str, list[float]]]:
    if family == "linear":
        return [("radius", RADII)]
    if family == "kernel":
        distance = math.sqrt(max(1, len(schema.features())))
        return [("bandwidth", [float(f"{distance * share:.2g}") for share in BANDWIDTHS])]
    raise ValueError(f"--model {family} needs a --grid, such as half-life=1000,10000")


def _default_metric(model: Any, grid: dict[str, list[Any]]) -> str | None:
    """A radius scales the scores, which the error rate hardly notices."""
    is_logistic = getattr(model, "loss", None) == "logistic" and "loss" not in grid
    return "log_loss" if is_logistic and "radius" in grid else None


def _usable(batch: Batch) -> Batch:
    if not batch.labels.null_count:
        return batch
    return batch.take(np.flatnonzero(batch.labels.is_valid().to_numpy(zero_copy_only=False)))


def _count(reader: Reader) -> tuple[int, Skipped]:
    n_rows, unlabelled, skipped = 0, 0, Skipped()
    for batch in reader.batches():
        skipped.add(batch.skipped)
        n_rows += len(batch) - batch.labels.null_count
        unlabelled += batch.labels.null_count
    say(*reader.notes, *skipped.describe())
    if unlabelled:
        say(f"Left out for want of a label: {count(unlabelled, 'row')}.")
    return n_rows, skipped


def _labelled(sources: list[str], options: Options, schema: Schema) -> Iterator[tuple[Any, ...]]:
    reader = Reader(sources, options, schema=schema)
    with closing(reader.batches(ahead=True)) as batches, Progress() as progress:
        for batch in map(_usable, batches):
            if len(batch):
                yield batch.features, batch.labels, batch.weights
            progress.update(batch.position["rows"], batch.share_done)


def _results(tuning: Tuning, schema: Schema, skipped: Skipped) -> dict[str, Any]:
    def plain(candidate: Any) -> dict[str, Any]:
        settings = candidate.settings.items()
        shown = {k: repr(v) if dataclasses.is_dataclass(v) else v for k, v in settings}
        return vars(candidate) | {"settings": shown}

    return vars(tuning) | {
        "task": schema.task,
        "model": type(tuning.model).__name__,
        "best": plain(tuning.best),
        "candidates": [plain(candidate) for candidate in tuning.candidates],
        "skipped": skipped.total,
    }
