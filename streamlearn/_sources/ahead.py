"""Runs a generator in a thread, so that parsing goes on beside learning."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from threading import Event, Thread
from typing import TypeVar

T = TypeVar("T")

IDLE_SECONDS = 0.5


def read_ahead(
    items: Generator[T, None, None],
    cancel: Callable[[], None],
    on_idle: Callable[[], None] = lambda: None,
) -> Generator[T, None, None]:
    """The same items and exception. `cancel` must end any wait inside the generator.

    While no item comes, `on_idle` is called now and then, in the caller's thread.
    """
    queue: Queue[tuple[T] | BaseException | None] = Queue(maxsize=2)
    abandoned = Event()

    def produce() -> None:
        try:
            with closing(items):
                for item in items:
                    queue.put((item,))
                    if abandoned.is_set():
                        return
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    thread = Thread(target=produce, name="streamlearn-reader", daemon=True)
    thread.start()
    try:
        while (entry := _wait(queue, on_idle)) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        abandoned.set()
        cancel()
        while not queue.empty():  # makes room for the thread's last word
            queue.get()
        thread.join(timeout=5)


def _wait(queue: Queue[T], on_idle: Callable[[], None]) -> T:
    while True:
        with suppress(Empty):
            return queue.get(timeout=IDLE_SECONDS)
        on_idle()
