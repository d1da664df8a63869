"""A Kafka topic of JSON objects, as a source. A chunk's lines count its messages from 0."""

from collections.abc import Iterator
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

import pyarrow as pa

from .batch import BadRow, Chunk, Malformed, Mark, Marker, Source
from .broker import Broker
from .json_lines import JsonParser
from .options import SAMPLE_ROWS, Options
from .schema import Dialect, Schema
from .subscription import Offsets, Subscription

if TYPE_CHECKING:
    from confluent_kafka import Message

_REGISTRY_PREFIX_BYTES = 5  # Schema Registry's: a zero byte, and the schema's number


class KafkaSource(Source):
    def __init__(self, address: str, options: Options, start: Mark | None, stop: Event) -> None:
        self.dialect = Dialect("jsonl", decimal=".")
        self.notes: list[str] = []
        self._address, self._follows = address, not options.until_caught_up
        self._wanted, self._skips = options.named_columns(), options.on_error == "skip"
        offsets = {int(p): offset for p, offset in start["offsets"].items()} if start else None
        self._topic = Subscription(Broker(address, options, stop), offsets)
        self._first: list[Message] = []
        try:
            self._take_sample()
        except BaseException:
            self.close()
            raise

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        """A chunk has no rows if the offsets only passed tombstones or transactions' markers."""
        self._parser.bind(schema, self.dialect.decimal)
        messages, self._first = self._first, []
        while True:
            yield self._parse(messages), partial(_mark, self._topic.offsets, messages)
            if self._topic.is_caught_up and not self._follows:
                return
            messages = self._topic.poll(waits=self._follows)

    def close(self) -> None:
        self._topic.close()

    def _take_sample(self) -> None:
        """Takes what the topic holds, up to a point, and waits only for one message that counts."""
        waits = False
        while True:
            # A compacted topic may begin with any number of tombstones.
            self._first += [m for m in self._topic.poll(waits=waits) if (m.value() or b"").strip()]
            is_full = len(self._first) >= SAMPLE_ROWS
            if is_full or self._topic.is_caught_up:
                self._parser = JsonParser(self._address, self._wanted)
                self.sample = self._parse(self._first[:SAMPLE_ROWS])
                is_fatal = bool(self.sample.problems) and not self._skips
                if is_full or is_fatal or len(self.sample.lines) or not self._follows:
                    return
                waits = True

    def _parse(self, messages: list["Message"]) -> Chunk:
        values, problems = [], []
        for line, message in enumerate(messages):
            try:
                values.append(_json_line(message.value() or b""))
            except Malformed as error:
                values.append(b"")
                problems.append(BadRow(self._address, line, *error.args))
        chunk, _ = self._parser.parse(b"\n".join([*values, b""]), 0, True)
        chunk.problems += problems
        keys = [messages[line].key() for line in chunk.lines.tolist()]
        chunk.keys = pa.array(keys, pa.binary())
        chunk.place = lambda n: (
            f"partition {messages[n].partition()}, offset {messages[n].offset()}"
        )
        return chunk


def _json_line(value: bytes) -> bytes:
    if value.startswith(b"\0"):
        value = value[_REGISTRY_PREFIX_BYTES:]
        if not value.lstrip().startswith(b"{"):
            raise Malformed(
                None, "it is not JSON; Schema Registry's Avro and Protobuf are not read"
            )
    if not value.isascii() and value.decode(errors="replace").encode() != value:
        raise Malformed(None, "it is not UTF-8")
    return value.replace(b"\n", b" ")


def _mark(after: Offsets, messages: list["Message"], line: int | None) -> Mark:
    unread = [] if line is None else messages[line:]
    offsets = after | {message.partition(): message.offset() for message in reversed(unread)}
    return {"offsets": {str(partition): offset for partition, offset in offsets.items()}}
