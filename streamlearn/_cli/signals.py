"""Turns SIGINT and SIGTERM into a request to stop."""

import signal
import threading
from typing import Any

from .._console import say


class StopSignals:
    """Within the context, the first signal sets `stop` and says `notice`. A second ends it all."""

    def __init__(self, notice: str) -> None:
        self.stop, self._notice = threading.Event(), notice
        self.status = 0  # as a shell reports it
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "StopSignals":
        if threading.current_thread() is threading.main_thread():
            numbers = signal.SIGINT, signal.SIGTERM
            self._handlers = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _receive(self, number: int, _: object) -> None:
        self.__exit__()
        self.status = 128 + number
        # The interrupted code may hold the event's lock or stderr's, so another thread must act.
        threading.Thread(target=self._ask_to_stop).start()

    def _ask_to_stop(self) -> None:
        """It says so, since a batch that has to be compiled for takes many seconds."""
        say(f"{self._notice} A second Ctrl-C or signal stops at once.")
        self.stop.set()
