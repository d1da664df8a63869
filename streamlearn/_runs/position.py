"""Where a run is in its input: a reader's position, or on a cluster one for each shard.

A shuffled run's has the marks of the end of the rows that are shuffled, while "rows" counts those
that are done. Its "shuffle" holds the "seed", the reader's position at their "start", the number of
the row at their "end", and the "next_lot".

A live run has no sources. Its "rows" are those learned, and it has the key "live".
"""

from .._sources.batch import Position
from .._sources.broker import is_topic
from .._storage import trees

START: Position = {"rows": 0, "skipped": 0, "sources": {}}


def rows_read(position: Position | None) -> int:
    return position["rows"] if position else 0


def is_sharded(position: Position) -> bool:
    return "shards" in position


def live_at(n_learned: int) -> Position:
    return START | {"rows": n_learned, "live": True}


def is_live(position: Position | None) -> bool:
    return "live" in (position or ())


def shuffle_seed(position: Position | None) -> int | None:
    return position["shuffle"]["seed"] if position and "shuffle" in position else None


def is_amid_shuffle(position: Position | None) -> bool:
    return bool(position and position["rows"] < position.get("shuffle", {}).get("end", 0))


def reading_start(position: Position | None) -> Position | None:
    """Where a reader must start, for the run to go on from this position."""
    return position["shuffle"]["start"] if position and is_amid_shuffle(position) else position


def checked(position: Position) -> Position:
    """A saved position, checked for all that a reader needs. `Shard` checks the shards."""
    trees.field(position, "skipped", int)
    rows, marks = trees.field(position, "rows", int), trees.field(position, "sources", dict)
    needs_no_marks = is_sharded(position) or is_live(position) or not rows
    trees.require(bool(marks) or needs_no_marks, "it has no place in any source")
    for source, mark in marks.items():
        if is_topic(source):
            trees.field(mark, "offsets", dict)
        else:
            trees.field(mark, "offset", int)
            trees.field(mark, "crc", int)
    if "shuffle" in position:
        shuffle = trees.field(position, "shuffle", dict)
        seed, end, lot = (trees.field(shuffle, key, int) for key in ("seed", "end", "next_lot"))
        is_sound = checked(shuffle["start"])["rows"] <= rows <= end and min(seed, lot) >= 0
        trees.require(is_sound, "its place in the shuffle is impossible")
    return position
