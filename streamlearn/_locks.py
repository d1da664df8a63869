"""Models' locks, which a fork waits for, so that the child has whole models and free locks."""

# A fork runs its hooks newest first. This module's takes a lock that a learning thread may need, so
# it must be registered before ours.
import concurrent.futures.thread  # noqa: F401
import contextlib
import os
import threading
import weakref

FIRST_PATIENCE = 0.01  # seconds

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_FORKING = threading.local()


def new_lock() -> "threading.RLock":
    """A re-entrant lock."""
    lock = threading.RLock()
    _LOCKS[id(lock)] = lock
    return lock


def _before_fork() -> None:
    _FORKING.held = set()
    while True:
        with contextlib.suppress(KeyboardInterrupt):  # CPython would drop it, and fork at once
            return _hold_all(_FORKING.held)


def _hold_all(held: "set[threading.RLock]") -> None:
    """The holder of a busy lock may be waiting for one of ours, so we let go and start with it."""
    patience = FIRST_PATIENCE
    while others := {lock for known in _LOCKS.valuerefs() if (lock := known())} - held:
        for lock in others:
            if not lock.acquire(timeout=patience):
                _release_all()
                patience *= 2
                lock.acquire()
            held.add(lock)


def _release_all() -> None:
    while _FORKING.held:
        _FORKING.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_release_all, after_in_child=_release_all
    )
