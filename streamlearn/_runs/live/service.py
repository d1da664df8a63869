"""A live run for any number of threads, which is kept on disk and sees to its own upkeep."""

import copy
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..families import Predictor, classes_of
from ..listener import Listener
from ..run import Run
from ..vitals import Vitals, vitals
from . import rows
from .answers import Reply
from .rehearsal import rehearse
from .requests import Action, parse
from .settings import Settings
from .store import END_OF_WAITS, Store

UPKEEP_SECONDS = 1.0


class Closed(OSError):
    """The service takes no more requests."""


class Service:
    """Resumes the checkpoint's run if there is one, and otherwise begins one.

    Args:
        start: gives the predictor to begin with.
        check: raises if a checkpoint's predictor is not what was asked for.

    Attributes:
        fault: what has gone wrong with keeping the run, until a save succeeds.
    """

    def __init__(
        self,
        start: Callable[[], Predictor],
        check: Callable[[Predictor], None],
        settings: Settings,
        listener: Listener,
    ) -> None:
        self.settings, self._listener = settings, listener
        self.fault: str | None = None
        self._lock, self._closing, self._pid = threading.Lock(), threading.Event(), os.getpid()
        self._store = store = Store(settings.checkpoint) if settings.checkpoint else None
        try:
            if store and (live := store.resume(listener)):
                check(live.predictor)
                settings.resume(live, listener)
            else:
                live = settings.begin(start(), listener)
                if store and not settings.read_only:
                    store.begin(listener)
            self._live = live
            rehearse(live.predictor)
            if settings.read_only:
                self._close_store()
            self._save()  # the entries that follow are replayed under the present settings
            self._end_waits()
        except BaseException:
            self._close_store()
            raise
        self._upkeep = threading.Thread(target=self._keep_up, name="streamlearn", daemon=True)
        self._upkeep.start()

    def take(self, action: Action, body: bytes) -> Reply | list[Reply]:
        """Raises `Refusal`, or OSError if the request cannot be kept. Then nothing has changed."""
        request = parse(action, body)
        if os.getpid() != self._pid:
            raise Closed("the server was made before a fork; make it in the process that serves")
        with self._lock:
            if self._closing.is_set():
                raise Closed("the server has been closed")
            if self.settings.read_only:
                assert action == "predict"
                replies = self._live.only_predict(request)
            else:
                now = time.time()
                replies = self._live.take(request, now, partial(self._append, now, action, body))
        return replies if request.is_list else replies[0]

    def status(self) -> dict[str, Any]:
        """The run's results so far, and what its model takes and gives."""
        with self._lock:
            run = self._live.run
            results = run.results()
            del results["final_check"]
            return {
                "n_learned": run.model.n_learned,
                **results,
                "classes": classes_of(run.model),
                "features": {name: run.schema.kinds[name] for name in run.schema.features()},
                "read_only": self.settings.read_only,
            }

    def vitals(self) -> Vitals:
        with self._lock:
            return vitals(self._live.run)

    def copy_of_predictor(self) -> Predictor:
        with self._lock:
            return copy.deepcopy(self._live.run.annotated_model())

    def for_report(self) -> Run | None:
        """A copy of the run, once it has learned a row."""
        with self._lock:
            run = self._live.run
            twin = copy.deepcopy(replace(run, late=None))
        assert twin.sample
        if not twin.learned:
            return None
        return replace(twin, late=run.late, sample=rows.tabulated(twin.sample, twin.schema))

    def close(self) -> None:
        """Save the run, and give up its checkpoint."""
        with self._lock:
            if self._closing.is_set() or os.getpid() != self._pid:
                return
            self._closing.set()
        self._upkeep.join()
        try:
            self._save()
        finally:
            self._close_store()

    def _close_store(self) -> None:
        if store := self._store:
            self._store = None
            store.close()

    def _append(self, now: float, action: str, body: bytes = b"") -> None:
        try:
            if self._store:
                self._store.journal.append(now, action, body)
        except OSError as error:
            self._note_fault(error)
            raise

    def _keep_up(self) -> None:
        while not self._closing.wait(UPKEEP_SECONDS):
            try:
                self._end_waits()
                if store := self._store:
                    with self._lock:
                        store.journal.sync()
                    if not (self.fault or store.is_save_due()):
                        continue
                    self._save()
                self.fault = None
            except Exception as error:  # the work is tried again, as there is nobody to raise it to
                self._note_fault(error)

    def _note_fault(self, error: Exception) -> None:
        if not self.fault:
            self._listener.fault(f"Cannot keep the run: {error}")
        self.fault = error.strerror if isinstance(error, OSError) else type(error).__name__

    def _end_waits(self) -> None:
        with self._lock:
            if not self.settings.read_only:
                now = time.time()
                self._live.end_waits(now, partial(self._append, now, END_OF_WAITS))

    def _save(self) -> None:
        if store := self._store:
            with self._lock:
                content, mark = store.capture(self._live)
            store.write(content)
            with self._lock:
                store.forget(mark)
