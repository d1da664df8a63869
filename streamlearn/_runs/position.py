"""Where a run is in its input: a reader's position, or on a cluster one for each shard."""

from .._sources.batch import Position
from .._sources.broker import is_topic
from .._storage import trees


def rows_read(position: Position | None) -> int:
    return position["rows"] if position else 0


def is_sharded(position: Position) -> bool:
    return "shards" in position


def checked(position: Position) -> Position:
    """A saved position, checked for all that a reader needs. `Shard` checks the shards."""
    trees.field(position, "skipped", int)
    rows, marks = trees.field(position, "rows", int), trees.field(position, "sources", dict)
    trees.require(bool(marks) or is_sharded(position) or not rows, "it has no place in any source")
    for source, mark in marks.items():
        if is_topic(source):
            trees.field(mark, "offsets", dict)
        else:
            trees.field(mark, "offset", int)
            trees.field(mark, "crc", int)
    return position
