"""A live run for any number of threads, which is kept on disk and sees to its own upkeep."""

import copy
import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ... import _checks
from ..._sources.options import KINDS
from ..._text import count
from .. import costs, errors, intervals
from ..families import Predictor, classes_of
from ..late.waiting import Rules
from ..listener import Listener
from ..outputs.paths import check_outputs
from ..run import Run
from ..vitals import Vitals, vitals
from . import rows
from .answers import Reply
from .journal import Entry
from .requests import Action, parse
from .run import LiveRun
from .store import END_OF_WAITS, Store

UPKEEP_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that a service is asked to do, apart from the model.

    Attributes:
        checkpoint: where the run is kept.
        late_labels: how rows wait. The default label is text, and seconds are the wall clock's.
        kinds: of columns, by name.
        costs: by label, as text. If there are any, they replace the model's own.
        interval: the level of prediction intervals. A model that has intervals keeps them anyway.
        read_only: whether it only predicts. Then no row is held, and no wait ends.
    """

    checkpoint: str | None = None
    late_labels: Rules = field(default_factory=Rules)
    kinds: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    interval: float | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        check_outputs({"the checkpoint": self.checkpoint}, [])
        for name, kind in self.kinds.items():
            _checks.one_of(f"the kind of {name!r}", kind, KINDS)


class Closed(OSError):
    """The service takes no more requests."""


class Service:
    """Resumes the checkpoint's run if there is one, and otherwise begins one.

    Args:
        start: gives the predictor to begin with.
        check: raises if a checkpoint's predictor is not what was asked for.
    """

    def __init__(
        self,
        start: Callable[[], Predictor],
        check: Callable[[Predictor], None],
        settings: Settings,
        listener: Listener,
    ) -> None:
        self.settings, self._listener = settings, listener
        self._lock, self._closing, self._pid = threading.Lock(), threading.Event(), os.getpid()
        self._store = store = Store(settings.checkpoint) if settings.checkpoint else None
        try:
            if store and (live := store.resume(listener)):
                check(live.predictor)
                self._live = self._resumed(live)
            else:
                self._live = self._begun(start())
                if store:
                    store.begin()
            _rehearse(self._live.predictor)
            self._save()  # the entries that follow are replayed under the present settings
            self._end_waits()
        except BaseException:
            if store:
                store.close()
            raise
        self._upkeep = threading.Thread(target=self._keep_up, name="streamlearn", daemon=True)
        self._upkeep.start()

    @property
    def predictor(self) -> Predictor:
        return self._live.predictor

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
        if self._store:
            try:
                self._save()
            finally:
                self._store.close()

    def _begun(self, predictor: Predictor) -> LiveRun:
        live = LiveRun.begin(intervals.at_level(predictor, self.settings.interval), self._listener)
        live.wait_by(self._set_up(live))
        return live

    def _resumed(self, live: LiveRun) -> LiveRun:
        intervals.check_resumed_at(live.predictor, self.settings.interval)
        rules = self._set_up(live)
        if not self.settings.read_only:
            live.resume_under(rules)
        self._listener.note(f"Resuming after {count(live.run.learned, 'learned row')}.")
        return live

    def _set_up(self, live: LiveRun) -> Rules:
        """Give it the kinds and the costs, and return the rules with their label in its type."""
        settings, rules, run = self.settings, self.settings.late_labels, live.run
        live.intake.declare(settings.kinds)
        if rules.default_label is not None:
            label = live.intake.typed(rules.default_label, "the default label")
            rules = replace(rules, default_label=label)
        if settings.costs:
            if classes_of(run.model) is None:
                raise errors.CostsWithoutClasses("only classification has costs")
            labels = [live.intake.typed(text, "a cost's label") for text in settings.costs]
            costs.assign(run.model, settings.costs, labels)
            try:
                if run.model.n_learned:
                    costs.check_were_seen(run.model)
            except errors.CostNotSeen as error:  # no refusal, as a rare class may be yet to come
                self._listener.fault(f"A cost has no effect so far: {error}")
        return rules

    def _append(self, now: float, action: str, body: bytes = b"") -> None:
        if self._store:
            self._store.append(Entry(now, action, body))

    def _keep_up(self) -> None:
        """A fault of the disk is told once, and the work is tried again until it passes."""
        last_fault = None
        while not self._closing.wait(UPKEEP_SECONDS):
            try:
                self._end_waits()
                if self._store:
                    with self._lock:
                        self._store.sync()
                    if self._store.is_save_due():
                        self._save()
                        last_fault = None
            except OSError as error:
                if (fault := f"Cannot save {error.filename}: {error.strerror}") != last_fault:
                    self._listener.fault(last_fault := fault)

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


def _rehearse(predictor: Predictor) -> None:
    """Take a copy through some requests, so that no real one waits for code to compile or load."""
    with warnings.catch_warnings(action="ignore"):
        live = LiveRun.begin(copy.deepcopy(predictor), Listener())
        label = next(iter(classes_of(live.run.model) or ()), "1")
        features = dict.fromkeys(live.run.schema.features()[:1] or ["x"])
        requests: list[tuple[Action, Any]] = [
            ("learn", {"features": features, "label": label}),
            ("predict", {"features": features, "id": 1, "explain": 1}),
            ("learn", {"id": 1, "label": label}),
        ]
        for action, item in requests:
            live.take(parse(action, json.dumps(item).encode()), 0.0, lambda: None)
        vitals(live.run)
