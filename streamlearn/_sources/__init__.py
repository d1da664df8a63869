"""Files, pipes, Kafka topics and River's data sets, as batches of rows.

    reader = Reader(["logs/*.csv.gz"], Options(target="clicked"), stop=event)
    print(*reader.schema.describe(), *reader.notes, sep="\\n")
    for batch in reader.batches(max_rows=None, ahead=True):
        model.test_then_train(batch.features, batch.labels, batch.weights)  # where labelled
        save(model, reader.schema.to_dict(), batch.position)

    Reader(sources, options, schema=Schema.from_dict(saved), position=position)  # resume
    Reader(sources, options, schema=Schema.from_dict(saved))  # new files, or one shard
    Reader(sources, options, schema=Schema.from_dict(saved), labelled=False)  # predict

`Options` is what the user asked for, `Schema` what was decided, and `RowBatch` what comes out. The
schema gains label spellings as rows go by, so serialise it at each save. `reader.notes` can grow
too. Every mistake of the user's is an `InputError` of one line, raised after the rows before it.
Setting `stop` ends `batches` quietly, and makes a constructor that still waits raise `Stopped`.

Inside, each format turns its input into `Chunk`s of raw cells, `infer` decides a schema from the
first of them, and `convert` types a chunk by the schema.
"""

from .batch import BadRow, RowBatch
from .options import InputError, Options, Stopped
from .paths import expand
from .public import read, read_batches
from .reader import Reader
from .schema import Schema

__all__ = [
    "BadRow",
    "InputError",
    "Options",
    "Reader",
    "RowBatch",
    "Schema",
    "Stopped",
    "expand",
    "read",
    "read_batches",
]
