"""Merges partitions by their messages' timestamps.

A client fetches a long run of one partition and then a run of the next. Taken so, a backlog would
jump back and forth in time, and labels would overtake their rows.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Set
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from confluent_kafka import Message

MOST_BYTES = 2**26
OVERHEAD_BYTES = 300  # about what a message takes besides its value


class Interleaver:
    def __init__(self) -> None:
        self._queues: defaultdict[int, deque[Message]] = defaultdict(deque)
        self._bytes = 0

    def add(self, message: "Message") -> None:
        self._queues[message.partition()].append(message)
        self._bytes += len(message) + OVERHEAD_BYTES

    def holds(self, partition: int) -> bool:
        return bool(self._queues[partition])

    def first_offsets(self) -> dict[int, int]:
        return {partition: queue[0].offset() for partition, queue in self._queues.items() if queue}

    def take(self, most: int, awaited: Set[int]) -> list["Message"]:
        """The oldest messages, until an awaited partition might bring an older one.

        Each partition keeps its own order. When too much is held, nothing is awaited.
        """
        if self._bytes > MOST_BYTES:
            awaited = set()
        if not all(map(self.holds, awaited)):
            return []
        heads = sorted((q[0].timestamp()[1], p) for p, q in self._queues.items() if q)
        taken: list[Message] = []
        while heads and len(taken) < most:
            queue = self._queues[partition := heapq.heappop(heads)[1]]
            taken.append(queue.popleft())
            if queue:
                heapq.heappush(heads, (queue[0].timestamp()[1], partition))
            elif partition in awaited:
                break
        self._bytes -= sum(map(len, taken)) + OVERHEAD_BYTES * len(taken)
        return taken
