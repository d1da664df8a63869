"""What a source says of its columns. It fills in the options that the user left open."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from .._encoding.names import Names
from .options import Options


@dataclass(frozen=True, kw_only=True)
class Declared:
    target: str | None = None
    task: str | None = None
    weight: str | None = None
    id: str | None = None
    id_is_feature: bool = False
    kinds: Mapping[str, str] = field(default_factory=dict)
    keep_case: bool = False
    missing: list[str] | None = None
    # Cells to decide by, for the columns whose first rows are unlike the rest.
    typical_cells: dict[str, pa.Array] = field(default_factory=dict)

    def fill_in(self, options: Options, columns: Collection[str]) -> Options:
        """A column that the user gave a role or a kind keeps that one."""
        chosen = _meant([*map(str, options.kinds), *map(str, options.ignore)], columns)
        kinds = {name: kind for name, kind in self.kinds.items() if name not in chosen}
        id = None if self.id in _meant(options.named_columns(), columns) else self.id
        return replace(
            options,
            target=self.target if options.target is None else options.target,
            task=options.task or self.task,
            weight=self.weight if options.weight is None else options.weight,
            id=id if options.id is None else options.id,
            kinds=kinds | dict(options.kinds),
            keep_case=options.keep_case or self.keep_case,
            missing=self.missing if options.missing is None else options.missing,
        )


def _meant(wanted: list[str], columns: Collection[str]) -> set[str | None]:
    names, numbered = Names(columns), {str(j): name for j, name in enumerate(columns, 1)}
    return {names.find(name) or numbered.get(name) for name in wanted}
