"""The `tune` command: its flags as a model and a grid, and what it writes and prints."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from .._console import say, show, show_json
from .._console.listener import ConsoleListener
from .._runs import tuning
from .._runs.families import Model
from .._runs.outputs.paths import check_outputs
from .._runs.tuning import Grid
from .._sources import Reader, Schema, expand
from .._sources.bundled import PREFIX
from .._storage import atomic
from . import flags, models

PLOT_FORMATS = (".png", ".svg", ".pdf")


def tune(args: argparse.Namespace) -> int:
    sources, options = expand(args.sources), flags.reading_options(args)
    _check_flags(args, sources)
    seed, args.model = args.seed or 0, args.model or "linear"
    if not models.takes_seed(args):
        args = models.without_seed(args)
    models.announce_compiling()
    listener = ConsoleListener()
    with closing(Reader(sources, options)) as reader:
        model, grid = _model_and_grid(args, reader.schema)
        metric = tuning.choose_metric(model, grid, args.metric)
        say(*reader.schema.describe())
        counted = tuning.count_rows(reader, options, listener)

    found = tuning.tune(
        model,
        counted,
        grid,
        listener,
        split=args.split,
        shuffle=args.shuffle,
        seed=seed,
        metric=metric,
        level=args.level,
    )
    if args.save:
        found.model.save(args.save)
    if args.plot:
        from .._runs.report import trade_off

        atomic.write(args.plot, trade_off.picture(found, Path(args.plot).suffix[1:].lower()))
    if args.json:
        show_json(tuning.results(found, counted))
    else:
        show(str(found).splitlines())
    return 0


def _check_flags(args: argparse.Namespace, sources: list[str]) -> None:
    for source in sources:
        if not source.startswith(PREFIX) and (source == "-" or not Path(source).is_file()):
            raise ValueError(f"tune reads its input three times, so {source} must be a plain file")
    if args.plot and Path(args.plot).suffix.lower() not in PLOT_FORMATS:
        raise ValueError(f"--plot needs a name that ends in {', '.join(PLOT_FORMATS)}")
    check_outputs({"--plot": args.plot, "--save": args.save}, sources)


def _model_and_grid(args: argparse.Namespace, schema: Schema) -> tuple[Model, Grid]:
    """The model takes the grid's first values, as its flags may need one: l1 needs a radius."""
    axes = args.grid or tuning.default_grid(args.model, schema).items()
    if not axes:
        raise ValueError(f"--model {args.model} needs a --grid, such as half-life=1000,10000")
    grid: Grid = {}
    for name, values in axes:
        if getattr(args, name) is not None:
            raise ValueError(f"{flags.flag_name(name)} is being tuned; give its values in --grid")
        grid.setdefault(name, []).extend(values)
    first = vars(args) | {name: values[0] for name, values in grid.items()}

    def create(changes: dict[str, Any]) -> Model:
        return models.create(argparse.Namespace(**first | changes), schema)

    for name, values in grid.items():
        candidates = [create({name: value}) for value in values]  # checks them early
        if name in ("clip", "compression"):  # the flag's words are not the option's values
            grid[name] = [getattr(candidate, name) for candidate in candidates]
    return create({}), grid
