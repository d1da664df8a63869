"""Where predictions go: a CSV file, an open stream or a Kafka topic."""

from collections.abc import Sequence
from typing import Any

from ..._sources import Options
from ..._sources.broker import is_topic
from ..listener import Listener
from .file import FileMark, OpenStream, PredictionsFile
from .topic import PredictionsTopic

Destination = str | OpenStream  # a string is a path, or a topic's address
Predictions = PredictionsFile | PredictionsTopic


def is_file(destination: Destination | None) -> bool:
    return isinstance(destination, str) and not is_topic(destination)


def open_predictions(
    destination: Destination,
    options: Options,
    id_name: str | None,
    classes: list[Any] | None,
    listener: Listener,
    mark: FileMark | None = None,
    extras: Sequence[str] = (),
) -> Predictions:
    """Rows are named by the column `id_name`, or else by number. A regressor has no `classes`.

    `extras` names those of the answers' extras that are written, after the prediction.
    """
    if isinstance(destination, str) and is_topic(destination):
        return PredictionsTopic(destination, id_name, options, extras)
    return PredictionsFile(destination, id_name, classes, listener, mark, extras)
