"""The report of a run that is still going on."""

import threading

from .._runs import report
from .._runs.live.service import Service
from .._runs.report.thresholds import CostSetting

_NOTHING_YET = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>streamlearn</title>
<body style="font: 15px/1.5 system-ui, sans-serif; margin: 2rem">
<h1>No labels yet</h1>
<p>The report is of the rows that this server has learned, and there are none so far.
<a href="status">Its status</a> has the counts, and the model's risk report.</p>
"""


class LiveReport:
    """A page takes seconds to draw, so it is drawn from a copy, and only if the run has changed."""

    def __init__(self, service: Service, cost_setting: CostSetting) -> None:
        self._service, self._cost_setting = service, cost_setting
        self._lock = threading.Lock()
        self._counts: object = None
        self._page = _NOTHING_YET

    def page(self) -> str:
        with self._lock:
            vitals = self._service.vitals()
            counts = (
                vitals.learned,
                vitals.predicted,
                vitals.waiting,
                vitals.matched,
                vitals.unmatched,
            )
            if counts != self._counts and (run := self._service.for_report()):
                self._page = report.page(run, ["requests"], "", self._cost_setting)
                self._counts = counts
            return self._page
