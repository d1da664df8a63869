"""The messages on all partitions of a topic, from given offsets, with none passed over."""

import time
from typing import TYPE_CHECKING

from .broker import REQUEST_SECONDS, Broker
from .interleaving import Interleaver
from .options import InputError

if TYPE_CHECKING:
    from confluent_kafka import Message, TopicPartition

MOST_MESSAGES = 10_000
POLL_SECONDS = 0.05
LAGGARD_SECONDS = 2.0  # the longest that one partition holds up the others
SURVEY_SECONDS = 5.0  # between looks for new partitions, and for signs of life

Offsets = dict[int, int]  # of the next message, by partition

_DEFAULTS = {
    "group.id": "streamlearn",
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
    "fetch.error.backoff.ms": 100,
}
_FIXED = {
    "enable.auto.commit": False,  # the offsets live with the model
    "auto.offset.reset": "error",  # any other choice skips lost messages in silence
    "enable.partition.eof": True,
    "allow.auto.create.topics": False,
}
# Errors that a restart or an election ends. The client does not call them all retriable.
_PASSING = {
    *("_TRANSPORT", "_TIMED_OUT", "_UNKNOWN_TOPIC", "_UNKNOWN_PARTITION", "REQUEST_TIMED_OUT"),
    *("UNKNOWN_TOPIC_OR_PART", "UNKNOWN_TOPIC_ID", "INCONSISTENT_TOPIC_ID", "NETWORK_EXCEPTION"),
    *("LEADER_NOT_AVAILABLE", "NOT_LEADER_FOR_PARTITION", "BROKER_NOT_AVAILABLE", "UNKNOWN"),
    *("REPLICA_NOT_AVAILABLE", "OFFSET_NOT_AVAILABLE", "KAFKA_STORAGE_ERROR", "LISTENER_NOT_FOUND"),
    *("FENCED_LEADER_EPOCH", "UNKNOWN_LEADER_EPOCH", "THROTTLING_QUOTA_EXCEEDED"),
}


class Subscription:
    def __init__(self, broker: Broker, start: Offsets | None) -> None:
        """Without `start`, from the oldest messages that the broker still has."""
        self._broker = broker
        self._consumer = broker.client("Consumer", _DEFAULTS, _FIXED)
        self._ends: Offsets = {}  # after all that was fetched, transactions' markers included
        self._fetched = Interleaver()
        self._drained: set[int] = set()  # partitions that had no more, when last heard from
        self._heard: set[int] = set()  # partitions that gave something since the last survey
        self._failed: set[int] = set()  # and those that gave an error
        self._surveyed = time.monotonic()
        self._failing_since: float | None = None
        broker.has_topic = start is not None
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
    def offsets(self) -> Offsets:
        """Where to go on from, after the messages that have been given out."""
        return self._ends | self._fetched.first_offsets()

    @property
    def is_caught_up(self) -> bool:
        """Whether all that the topic held at the start has been given out."""
        offsets = self.offsets
        return all(
            offsets[p] >= end or (p in self._drained and not self._fetched.holds(p))
            for p, end in self._backlog.items()
        )

    def poll(self, *, waits: bool) -> list["Message"]:
        """The next messages. None, if it is caught up and need not wait, or only offsets moved."""
        since, before = time.monotonic(), self.offsets
        while waits or not self.is_caught_up:
            is_due = time.monotonic() - self._surveyed >= self._survey_seconds()
            if is_due and self._survey() and len(self._drained) == len(self._ends):
                since = time.monotonic()  # the topic is only quiet
            is_patient = time.monotonic() - since < min(LAGGARD_SECONDS, self._broker.patience / 2)
            awaited = self._ends.keys() - self._drained if is_patient else set()
            if messages := self._fetched.take(MOST_MESSAGES, awaited):
                return messages
            if self._drained.issuperset(self._ends) and self.offsets != before:
                break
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
            self._ends[partition] = event.offset() + 1
            self._heard.add(partition)
            self._drained.discard(partition)
        elif error.code() == codes._PARTITION_EOF:
            self._ends[partition] = max(self._ends[partition], event.offset())
            self._drained.add(partition)
        elif error.code() == codes._AUTO_OFFSET_RESET:
            raise self._lost(partition, self._ends[partition])
        elif error.retriable() or error.name() in _PASSING:
            self._broker.note(error)
            self._failed.add(partition)
        elif error.code() != codes.GROUP_AUTHORIZATION_FAILED:  # the group is never joined
            raise self._broker.failure(error.str())

    def _survey_seconds(self) -> float:
        return min(SURVEY_SECONDS, self._broker.patience / 4)

    def _survey(self) -> bool:
        """Says whether every partition is being served, and raises if one has long not been."""
        started = time.monotonic()
        is_served = self._leaders_answer() and self._failed <= self._heard
        self._heard, self._failed, self._surveyed = set(), set(), time.monotonic()
        self._failing_since = None if is_served else self._failing_since or started
        if self._failing_since:
            self._broker.check(self._failing_since)
        return is_served

    def _leaders_answer(self) -> bool:
        """Takes on new partitions, and asks the silent ones' leaders for a sign of life."""
        broker, leaders = self._broker, None
        seconds = min(REQUEST_SECONDS, broker.patience)
        try:
            leaders = broker.leaders(self._consumer, seconds)
            self._assign({partition: 0 for partition in leaders if partition not in self._ends})
            busy = {leaders.get(partition) for partition in self._heard} - {-1}
            if silent := [partition for partition in leaders if leaders[partition] not in busy]:
                ends = self._places(dict.fromkeys(silent, broker.api.OFFSET_END))
                return not any(end.error for end in self._consumer.offsets_for_times(ends, seconds))
        except broker.api.KafkaException as error:
            broker.note(error.args[0])
            return leaders is None and bool(self._heard)  # the request may be behind large fetches
        return True

    def _spans(self, seconds: float) -> dict[int, tuple[int, int]]:
        """Each partition's oldest offset, and the one after its newest."""
        spans = {}
        for partition in self._broker.leaders(self._consumer, seconds):
            place = self._broker.api.TopicPartition(self._broker.topic, partition)
            spans[partition] = self._consumer.get_watermark_offsets(place, timeout=seconds)
        return spans

    def _assign(self, offsets: Offsets) -> None:
        if offsets:
            self._consumer.incremental_assign(self._places(offsets))
            self._ends |= offsets

    def _places(self, offsets: Offsets) -> list["TopicPartition"]:
        place, topic = self._broker.api.TopicPartition, self._broker.topic
        return [place(topic, *pair) for pair in offsets.items()]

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
