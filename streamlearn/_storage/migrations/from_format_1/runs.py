"""What a checkpoint keeps beside its model, and the rows that `LateLabels` holds."""

import numpy as np
from numpy.typing import NDArray

from ..walking import Tree, picked


def upgraded_run(old: Tree) -> Tree:
    """Its scores stay as they were counted. A cluster kept no sample, so it goes on without one."""
    trace, sample = old["trace"], None
    if trace and trace["tables"]:
        features, outcomes = trace["tables"]
        sample = picked(trace, "highest_lot") | {"tables": [features, _with_weights(outcomes)]}
    elif trace and "shards" not in old["position"]:
        sample = picked(trace, "highest_lot tables")
    return old | {"trace": trace and picked(trace, "points"), "sample": sample, "unscored": 0}


def upgraded_late_labels(old: Tree) -> Tree:
    """Its rows do not know what interval they were served."""
    return old | {"rows": [[*row, None] for row in old["rows"]]}


def _with_weights(outcomes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The sampled rows' weights were not kept, which NaN stands for."""
    import pyarrow as pa

    table, sink = pa.ipc.open_stream(outcomes.tobytes()).read_all(), pa.BufferOutputStream()
    table = table.append_column("weight", pa.array(np.full(len(table), np.nan)))
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)
