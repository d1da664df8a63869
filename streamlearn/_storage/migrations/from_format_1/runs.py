"""What a checkpoint keeps beside its model, and what the wrappers keep beside theirs."""

import numpy as np
from numpy.typing import NDArray

from ..walking import Tree, picked, renamed


def upgraded_run(old: Tree) -> Tree:
    """Its scores stay as they were counted. A cluster kept no sample, so it goes on without one."""
    trace, sample = old["trace"], None
    if trace and trace["tables"]:
        features, outcomes = trace["tables"]
        sample = picked(trace, "highest_lot") | {"tables": [features, _with_weights(outcomes)]}
    elif trace and "shards" not in old["position"]:
        sample = picked(trace, "highest_lot tables")
    return old | {
        "trace": trace and _trace(trace["points"]),
        "sample": sample,
        "unscored": 0,
        "late": old["late"] and upgraded_late_labels(old["late"]),
        "intervals": {"rows": 0, "covered": 0, "width": 0.0},
    }


def upgraded_late_labels(old: Tree) -> Tree:
    """Its rows do not know what interval they were served."""
    return old | {"rows": [[*row, None] for row in old["rows"]]}


def upgraded_calibrator(old: Tree) -> Tree:
    """Its model of the residuals has no cells, so all rows go on getting the same width."""
    slots = {name: np.zeros(1) for name in ("count", "last", "mean", "deviation")}
    binning = {"part": "binning", "n_widths": 1, "n_probes": 1, "n_slots": 1}
    binning["slots"] = {"key": np.zeros(1, np.uint64)} | slots
    unused = "threshold location_step scale_step furthest mean_location_score mean_scale_score"
    model = {"part": "location_scale", "n_cells": 0, "n_features": 0, "binning": binning}
    model["cells"] = {name: np.zeros(0) for name in ("location", "scale", "variance")}
    return renamed(old, "calibrator") | {"model": model | dict.fromkeys(unused.split(), 0.0)}


def _trace(points: NDArray[np.float64]) -> Tree:
    """Each point had the risk report too, which models now keep themselves."""
    points = points.reshape(-1, 7)
    return {"points": points[:, :3], "early_risk": points[:, [0, 3, 4, 5, 6]]}


def _with_weights(outcomes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The sampled rows' weights were not kept, which NaN stands for."""
    import pyarrow as pa

    table, sink = pa.ipc.open_stream(outcomes.tobytes()).read_all(), pa.BufferOutputStream()
    table = table.append_column("weight", pa.array(np.full(len(table), np.nan)))
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)
