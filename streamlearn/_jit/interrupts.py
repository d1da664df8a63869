"""Keeps Ctrl-C out of the middle of Numba's work."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from numba.core import event


@contextlib.contextmanager
def interrupts_between_passes() -> Iterator[None]:
    """Hold SIGINT back until the compiler starts its next pass, or the block ends.

    Raised anywhere else, KeyboardInterrupt can be lost in a destructor or in a callback from LLVM,
    or leave Numba's tables half filled for the rest of the process.
    """
    if not _is_main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    gate = _Gate()
    gate.close()
    try:
        with event.install_listener("numba:run_pass", gate):
            yield
    finally:
        gate.open()


class _Gate(event.Listener):
    is_waiting = False

    def close(self) -> None:
        self.handler = signal.signal(signal.SIGINT, self.hold)

    def hold(self, *_: object) -> None:
        self.is_waiting = True

    def open(self) -> None:
        signal.signal(signal.SIGINT, self.handler)
        if self.is_waiting:
            self.is_waiting = False
            signal.raise_signal(signal.SIGINT)

    def on_start(self, _: event.Event) -> None:
        if self.is_waiting and _is_main_thread():
            try:
                self.open()
            finally:
                self.close()

    def on_end(self, _: event.Event) -> None:
        pass


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
