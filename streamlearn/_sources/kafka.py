"""A Kafka topic of JSON objects, as a source. A chunk's lines count its messages from 0."""

from collections.abc import Iterator
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

import pyarrow as pa

from .batch import BadRow, Chunk, Mark, Marker
from .broker import Broker
from .options import SAMPLE_ROWS, Options
from .records import JsonParser
from .schema import Dialect, Schema
from .subscription import Offsets, Subscription, offsets_after

if TYPE_CHECKING:
    from confluent_kafka import Message


class KafkaSource:
    def __init__(self, address: str, options: Options, start: Mark | None, stop: Event) -> None:
        self.dialect = Dialect("jsonl", decimal=".")
        self.notes: list[str] = []
        self._address, self._follows = address, not options.until_caught_up
        self._wanted, self._skips = options.named_columns(), options.on_error == "skip"
        offsets = {int(p): offset for p, offset in start["offsets"].items()} if start else None
        self._topic = Subscription(Broker(address, options, stop), offsets)
        self._start = self._topic.offsets.copy()
        self._first: list[Message] = []
        try:
            self._take_sample()
        except BaseException:
            self.close()
            raise

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        self._parser.bind(schema, self.dialect.decimal)
        messages, before, self._first = self._first, self._start, []
        while messages:
            after = self._topic.offsets.copy()
            yield self._parse(messages), partial(_mark, before, after, messages)
            messages, before = self._topic.poll(waits=self._follows), after

    def bytes_done(self) -> int:
        return 0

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
        values = [(message.value() or b"").replace(b"\n", b" ") for message in messages]
        garbled = [line for line, value in enumerate(values) if not _is_utf8(value)]
        for line in garbled:
            values[line] = b""
        chunk, _ = self._parser.parse(b"\n".join([*values, b""]), 0, True)
        chunk.problems += [BadRow(self._address, n, None, "it is not UTF-8") for n in garbled]
        keys = [messages[line].key() for line in chunk.lines.tolist()]
        chunk.keys = pa.array(keys, pa.binary())
        chunk.place = lambda n: (
            f"partition {messages[n].partition()}, offset {messages[n].offset()}"
        )
        return chunk


def _is_utf8(value: bytes) -> bool:
    return value.isascii() or value.decode(errors="replace").encode() == value


def _mark(before: Offsets, after: Offsets, messages: list["Message"], line: int | None) -> Mark:
    offsets = after if line is None else before | offsets_after(messages[:line])
    return {"offsets": {str(partition): offset for partition, offset in offsets.items()}}
