"""The runs of the command whose files are kept. Each works in the current folder.

`begin` writes the file `run`, and `go_on` takes it further and returns the results.
"""

import contextlib
import csv
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

from . import command
from .recipes import FLOAT32, FLOAT64
from .saved_servers import SERVER_RUNS
from .streams import stream

COMPANIONS = {".csv": "predictions.csv", ".journal": "run.journal"}  # files that go with a run


def labelled(n, outcome, shape="messy", seed=0):
    rows, outcomes = stream(n, outcome, shape, seed)
    return [x | {"y": y} for x, y in zip(rows, outcomes, strict=True)]


def write_lines(path, lines):
    Path(path).write_bytes("".join(f"{line}\n" for line in lines).encode())


def train(flags):
    return json.loads(command.run(f"train {flags} --json"))


def read_predictions(path):
    def parsed(cell):
        with contextlib.suppress(ValueError):
            return float(cell)
        return cell

    with Path(path).open(newline="") as file:
        return [[parsed(cell) for cell in line] for line in csv.reader(file)]


def results(summary):
    """The summary, and what the file that the run left says about itself."""
    return {"summary": summary, "inspect": json.loads(command.run("inspect run --json"))}


class Run:
    tolerance = FLOAT64
    place = "/data"  # what stands in the kept file for `here`

    @property
    def here(self):
        return str(Path.cwd().resolve())


class FileRun(Run):
    """Learns the first rows of a file, to which 40 more are then appended."""

    def __init__(self, rows, flags, tolerance=FLOAT64):
        self.tolerance = tolerance
        self.lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        self.flags = f"rows.jsonl --target y --checkpoint run {flags}"

    def begin(self):
        write_lines("rows.jsonl", self.lines[:-40])
        train(self.flags)

    def go_on(self):
        write_lines("rows.jsonl", self.lines)
        found = results(train(f"{self.flags} --report report.html"))
        if "--predictions" in self.flags:
            found["predictions"] = read_predictions("predictions.csv")[-42:]
        return found


class TopicRun(Run):
    """Learns what a topic holds, which then gets 40 more messages."""

    place = "kafka://broker:9092/rows"

    def __init__(self, topic):
        self.topic = topic.send(labelled(100, "binary"))

    @property
    def here(self):
        return self.topic.url

    def begin(self):
        self._learn()

    def go_on(self):
        self.topic.send(labelled(40, "binary", seed=1))
        found = results(self._learn())
        del found["inspect"]["checkpoint"]["sources"]  # the mock cluster's port varies
        return found

    def _learn(self):
        return train(f"{self.here} --target y --model linear --until-caught-up --checkpoint run")


class ClusterRun(Run):
    """Stops at a malformed row in its third round, so it has the model of a round before."""

    def __init__(self, client):
        self.flags = (
            f"part*.csv --model linear --checkpoint run --scheduler {client.scheduler.address}"
        )

    def begin(self):
        self._write_parts(last_line="12o.5,0,yes")
        command.run(f"train {self.flags}", status=1)

    def go_on(self):
        self._write_parts(last_line="1.5,0,yes")
        return results(train(self.flags))

    def _write_parts(self, last_line):
        for k, n in enumerate([10_400, 2200]):
            lines = ("{a},{b},{y}".format(**row) for row in labelled(n, "binary", "plain", seed=k))
            write_lines(f"part{k}.csv", ["a,b,y", *lines, last_line])


class DecisionsRun(Run):
    """Saves a model with its decisions about a file, which alone make the next file readable."""

    def begin(self):
        self._write(labelled(100, "value", "typed"))
        flags = "--model linear --kind zip=category --kind note=text --date-order dmy"
        train(f"rows.csv {flags} --save run")

    def go_on(self):
        rows = labelled(40, "value", "typed", seed=1)
        self._write([row | {"at": row["at"].replace(day=3)} for row in rows])  # day or month?
        command.run("predict run rows.csv --output predictions.csv")
        found = results(train("rows.csv --from run --save run"))
        return found | {"predictions": read_predictions("predictions.csv")}

    def _write(self, rows):
        lines = ("{a};{at:%d/%m/%Y %H:%M};{note};{zip};{y}".format(**row) for row in rows)
        write_lines("rows.csv", ["a;at;note;zip;y", *(line.replace(".", ",") for line in lines)])


def _with_late_labels(rows):
    """Each positive label comes in a row of its own, five rows late."""
    for i, row in enumerate(rows):
        yield {"id": i} | row | {"y": None}
        if i >= 5 and rows[i - 5]["y"] == "yes":
            yield {"id": i - 5, "y": "yes"}


_QUANTITIES = labelled(160, "value")
FILE_RUNS = {
    "checkpoint-classification": FileRun(
        labelled(120, "classes", "plain"), "--positive high --predictions predictions.csv", FLOAT32
    ),
    "checkpoint-regression": FileRun(
        ["{malformed", *labelled(140, "value")], "--format jsonl --model linear --on-error skip"
    ),
    "checkpoint-late-labels": FileRun(
        _with_late_labels(labelled(100, "binary")),
        "--model linear --id id --label-wait 10 --default-label no",
    ),
    "input-decisions": DecisionsRun(),
    "checkpoint-shuffled": FileRun(
        labelled(120, "binary"), "--model linear --shuffle --seed 3 --cost yes=3"
    ),
    "checkpoint-late-intervals": FileRun(
        [{"id": i % 9} | x | ({"y": None} if i % 2 else {}) for i, x in enumerate(_QUANTITIES)],
        "--model linear --id id --interval 0.7",
    ),
}


def every_run(topic, client):
    remote = {"checkpoint-topic": TopicRun(topic), "checkpoint-cluster": ClusterRun(client)}
    return FILE_RUNS | SERVER_RUNS | remote


def resume(folder, name, run):
    """The results of going on from a kept file, in the working directory."""
    copy_relocated(folder / f"{name}.sl", "run", run.place, run.here)
    for suffix, companion in COMPANIONS.items():
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(folder / f"{name}{suffix}", companion)
    return run.go_on()


def copy_relocated(source, destination, old, new):
    """Copy a file with one folder or address in it renamed, as docs/model-file.md lays it out."""
    with safetensors.safe_open(source, "numpy") as file:
        stamp = json.loads(file.metadata()["streamlearn"])
    arrays = safetensors.numpy.load_file(source)
    old, new = (json.dumps(name)[1:-1].encode() for name in (old, new))
    arrays["document"] = np.frombuffer(arrays["document"].tobytes().replace(old, new), np.uint8)
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}\n".encode() + array.tobytes())
    metadata = {"streamlearn": json.dumps(stamp | {"sha256": digest.hexdigest()})}
    Path(destination).write_bytes(safetensors.numpy.save(arrays, metadata))
