"""What a source declares about its columns fills in the options that the user left open."""

from dataclasses import replace
from typing import Any

from .._encoding.names import Names
from .batch import Chunk
from .options import Options


def with_declared(options: Options, declared: dict[str, Any], sample: Chunk) -> Options:
    """A column that the user gave a role or a kind keeps that one."""
    names = Names(sample.columns)
    by_position = {str(j): name for j, name in enumerate(sample.columns, 1)}

    def columns(wanted: list[str]) -> set[str | None]:
        return {names.find(name) or by_position.get(name) for name in wanted}

    unset = {
        option: value
        for option, value in declared.items()
        if value and (getattr(options, option) is None or getattr(options, option) is False)
    }
    if "id" in unset and unset["id"] in columns(options.named_columns()):
        del unset["id"]
    chosen = columns([*map(str, options.kinds), *map(str, options.ignore)])
    kinds = {name: kind for name, kind in declared.get("kinds", {}).items() if name not in chosen}
    return replace(options, **unset, kinds=kinds | dict(options.kinds))
