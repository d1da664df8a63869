"""Runs a generator in a thread, so that parsing goes on beside learning."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from threading import Event, Thread
from typing import TypeVar

T = TypeVar("T")

IDLE_SECONDS = 0.5


def read_ahead(
    generate: Callable[[Callable[[], bool]], Generator[T, None, None]],
    cancel: Callable[[], None],
    on_idle: Callable[[], None] = lambda: None,
) -> Generator[T, None, None]:
    """The generator's items and exception. `cancel` must end any wait inside it.

    `generate` is given a test of whether it is behind the caller, and so should hurry.
    While no item comes, `on_idle` is called now and then, in the caller's thread.
    """
    queue: Queue[tuple[T] | BaseException | None] = Queue(maxsize=2)
    abandoned, was_behind = Event(), False

    def is_behind() -> bool:
        """From when the queue is empty until it is full, so that the answer seldom changes."""
        nonlocal was_behind
        was_behind = not queue.full() if was_behind else queue.empty()
        return was_behind

    def produce() -> None:
        try:
            with closing(generate(is_behind)) as items:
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
