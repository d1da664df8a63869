"""Models' locks, which a fork waits for, so that the child has whole models and free locks."""

import itertools
import os
import threading
import weakref

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_SERIALS = itertools.count()
_FORKING = threading.local()


def new_lock() -> "threading.RLock":
    """A re-entrant lock. A thread that holds it may wait only for locks that were made earlier."""
    lock = _LOCKS[next(_SERIALS)] = threading.RLock()
    return lock


def _hold_all() -> None:
    """Take the newest first, as any thread does. A wrapper's lock is newer than its model's."""
    held = _FORKING.held = set()
    while others := _newest_first(without=held):
        may_wait = not held  # locks that were made meanwhile come out of order
        for lock in others:
            if not lock.acquire(blocking=may_wait):
                _release_all()
                break
            held.add(lock)


def _newest_first(without: "set[threading.RLock]") -> "list[threading.RLock]":
    locks = (reference() for reference in reversed(_LOCKS.valuerefs()))
    return [lock for lock in locks if lock is not None and lock not in without]


def _release_all() -> None:
    while _FORKING.held:
        _FORKING.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
