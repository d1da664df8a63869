"""The messages on all partitions of a topic, from given offsets, with none passed over."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from .broker import REQUEST_SECONDS, Broker
from .interleaving import Interleaver
from .options import InputError

if TYPE_CHECKING:
    from confluent_kafka import Message

MOST_MESSAGES = 10_000
POLL_SECONDS = 0.05
LAGGARD_SECONDS = 2.0  # the longest that one partition holds up the others
SURVEY_SECONDS = 5.0  # between looks for new partitions, and for signs of life

Offsets = dict[int, int]  # of the next message, by partition

_DEFAULTS = {"group.id": "streamlearn", "fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 10}
_FIXED = {
    "enable.auto.commit": False,  # the offsets live with the model
    "auto.offset.reset": "error",  # any other choice skips lost messages in silence
    "enable.partition.eof": True,
    "allow.auto.create.topics": False,
}


def offsets_after(messages: list["Message"]) -> Offsets:
    return {message.partition(): message.offset() + 1 for message in messages}


class Subscription:
    def __init__(self, broker: Broker, start: Offsets | None) -> None:
        """Without `start`, from the oldest messages that the broker still has."""
        self._broker = broker
        self._consumer = broker.client("Consumer", _DEFAULTS, _FIXED)
        self.offsets: Offsets = {}
        self._fetched = Interleaver()
        self._drained: set[int] = set()  # partitions that had no more, when last heard from
        self._surveyed = time.monotonic()
        try:
            spans = broker.insist(self._spans, lambda: self._consumer.poll(POLL_SECONDS))
            if start is None:
                start = {partition: low for partition, (low, _) in spans.items()}
            start = dict.fromkeys(spans, 0) | start
            for partition, offset in start.items():
                low, high = spans.get(partition, (0, -1))
                if not low <= offset <= high:
                    raise self._lost(partition, offset, low)
            self._backlog = {p: high for p, (_, high) in spans.items() if start[p] < high}
            self._assign(start)
        except BaseException:
            self.close()
            raise

    @property
    def is_caught_up(self) -> bool:
        """Whether all that the topic held at the start has been given out."""
        return all(
            self.offsets[p] >= end or (p in self._drained and not self._fetched.holds(p))
            for p, end in self._backlog.items()
        )

    def poll(self, *, waits: bool) -> list["Message"]:
        """The next messages. There are none only if it is caught up and need not wait."""
        since = time.monotonic()
        while waits or not self.is_caught_up:
            is_due = time.monotonic() - self._surveyed >= self._survey_seconds()
            if is_due and self._survey() and len(self._drained) == len(self.offsets):
                since = time.monotonic()  # the topic is only quiet
            is_patient = time.monotonic() - since < min(LAGGARD_SECONDS, self._broker.patience / 2)
            awaited = self.offsets.keys() - self._drained if is_patient else set()
            if messages := self._fetched.take(MOST_MESSAGES, awaited):
                self.offsets |= offsets_after(messages)
                return messages
            self._broker.check(since)
            for event in self._consumer.consume(MOST_MESSAGES, POLL_SECONDS):
                self._receive(event)
        return []

    def close(self) -> None:
        self._consumer.close()

    def _receive(self, event: "Message") -> None:
        partition, error, codes = event.partition(), event.error(), self._broker.api.KafkaError
        if error is None:
            self._fetched.add(event)
            self._drained.discard(partition)
        elif error.code() == codes._PARTITION_EOF:
            self._drained.add(partition)
        elif error.code() == codes._AUTO_OFFSET_RESET:
            raise self._lost(partition, self.offsets[partition])
        elif error.retriable() or error.code() in (codes._TRANSPORT, codes._TIMED_OUT):
            self._broker.note(error)
        else:
            raise self._broker.failure(error.str())

    def _survey_seconds(self) -> float:
        return min(SURVEY_SECONDS, self._broker.patience / 4)

    def _survey(self) -> bool:
        """Takes on new partitions, and says whether the brokers answered."""
        answered = False
        with suppress(self._broker.api.KafkaException):
            seconds = min(REQUEST_SECONDS, self._broker.patience)
            found = self._broker.partitions(self._consumer, seconds)
            self._assign({partition: 0 for partition in found if partition not in self.offsets})
            answered = True
        self._surveyed = time.monotonic()
        return answered

    def _spans(self, seconds: float) -> dict[int, tuple[int, int]]:
        """Each partition's oldest offset, and the one after its newest."""
        spans = {}
        for partition in self._broker.partitions(self._consumer, seconds):
            place = self._broker.api.TopicPartition(self._broker.topic, partition)
            spans[partition] = self._consumer.get_watermark_offsets(place, timeout=seconds)
        return spans

    def _assign(self, offsets: Offsets) -> None:
        if offsets:
            place, topic = self._broker.api.TopicPartition, self._broker.topic
            self._consumer.incremental_assign([place(topic, *pair) for pair in offsets.items()])
            self.offsets |= offsets

    def _lost(self, partition: int, offset: int, oldest: int | None = None) -> InputError:
        if oldest is None:
            what = f"messages from offset {offset} on were deleted before they were read"
        elif offset < oldest:
            what = f"offsets {offset} to {oldest - 1} were deleted before they were read"
        else:
            what = f"it ends before offset {offset}, so the topic was cut or made anew"
        return self._broker.failure(
            f"partition {partition}: {what}; to go on from the oldest messages left, "
            "give the checkpoint to --from and name a new one"
        )
