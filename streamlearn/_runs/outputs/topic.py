"""Predictions as JSON messages on a Kafka topic."""

import json
import math
import time
from collections.abc import Sequence
from typing import Any

from ..._sources import Options, RowBatch
from ..._sources.broker import Broker
from ..._text import label_text
from ..serving import Answers
from . import columns

POLL_SECONDS = 0.05


class PredictionsTopic:
    """Delivers each prediction at least once. `commit` waits until the broker has them all."""

    def __init__(
        self, address: str, id_name: str | None, options: Options, extras: Sequence[str] = ()
    ) -> None:
        self._broker = broker = Broker(address, options)
        self._has_ids, self._extras = id_name is not None, extras
        self._error: Any = None
        defaults = {
            "enable.idempotence": True,  # a retry neither repeats nor reorders
            "partitioner": "murmur2_random",  # as Java's clients place a key
            "message.timeout.ms": max(10, round(1000 * broker.patience)),
        }
        fixed = {"delivery.report.only.error": True, "on_delivery": self._keep_error}
        self._producer = producer = broker.client("Producer", defaults, fixed)
        broker.insist(
            lambda seconds: broker.leaders(producer, seconds),
            lambda: producer.poll(POLL_SECONDS),
        )

    def write(self, batch: RowBatch, answers: Answers) -> None:
        absent = [None] * len(batch)
        ids = absent if batch.ids is None else batch.ids.to_pylist()
        keys = absent if batch.keys is None else batch.keys.to_pylist()
        for row, id, key, answer in zip(
            batch.rows.tolist(), ids, keys, _messages(answers, self._extras), strict=True
        ):
            name = {"id": id} if self._has_ids and batch.ids is not None else {"row": row}
            self._send(id if key is None else key, json.dumps(name | answer))
        self._producer.poll(0)
        self._check()

    def commit(self) -> None:
        since = time.monotonic()
        while self._producer.flush(POLL_SECONDS):
            self._check()
            if time.monotonic() - since > 2 * self._broker.patience:
                raise ValueError(str(self._broker.unreachable()))
        self._check()

    finish = commit

    def close(self) -> None:
        """Try briefly to deliver the rest, which matters after a fault in the input."""
        self._producer.flush(0 if self._error else 2)

    def _send(self, key: bytes | str | None, value: str) -> None:
        try:
            self._producer.produce(self._broker.topic, value, key)
        except BufferError:
            self.commit()
            self._send(key, value)
        except self._broker.api.KafkaException as error:
            self._keep_error(error.args[0], None)
            self._check()

    def _keep_error(self, error: Any, _: object) -> None:
        self._error = self._error or error

    def _check(self) -> None:
        """Raise if a delivery has failed."""
        if self._error:
            # Not an InputError, after which the run would be saved as if nothing were missing.
            reason = f"predictions were not delivered: {self._error.str()}"
            raise ValueError(str(self._broker.failure(reason)))


def _messages(answers: Answers, extras: Sequence[str]) -> list[dict[str, Any]]:
    predictions, probabilities = answers.predictions.tolist(), {}
    if answers.predictions.dtype.kind == "f":
        predictions = [None if math.isnan(value) else value for value in predictions]
    else:
        labels, names = [*answers.classes, None], [label_text(label) for label in answers.classes]
        predictions = [labels[choice] for choice in predictions]
        chances = [dict(zip(names, row, strict=True)) for row in answers.probabilities.tolist()]
        probabilities = {"probabilities": chances}
    cells = (column.to_pylist() for column in columns.extras(answers, extras))
    fields = {"prediction": predictions, **dict(zip(extras, cells, strict=True)), **probabilities}
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
