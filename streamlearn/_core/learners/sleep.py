"""When a mixture's members sleep, and when they wake."""

from ..._jit.compiler import inlined
from .. import defaults
from ..state import Merge, State, saved, setting


class Nap(State, saved_as="nap"):
    """A member whose mean share over a trial is too small skips rows, and then has another trial.

    Each failure in succession doubles the nap, up to a limit. A merge wakes every member.
    """

    is_allowed: bool = setting()
    has_slept: bool = saved(merge=Merge.MAX)
    n_left: int = saved(merge=Merge.REFIT)  # rows to sleep; 0 while it is awake
    n_failures: int = saved(most="rows", merge=Merge.REFIT)
    n_tried: int = saved(most="rows", merge=Merge.REFIT)  # rows of this trial
    total_share: float = saved(merge=Merge.REFIT)

    @inlined
    def judge(self, share: float) -> None:
        """Take in a row for which the member was awake."""
        self.n_tried += 1
        self.total_share += share
        if not self.is_allowed or self.n_tried < defaults.TRIAL_ROWS:
            return
        has_failed = self.total_share < defaults.LEAST_SHARE * self.n_tried
        self.n_tried, self.total_share = 0, 0.0
        self.n_failures = self.n_failures + 1 if has_failed else 0
        if has_failed:
            n_trials = min(2.0 ** (self.n_failures - 1), defaults.LONGEST_NAP)
            self.n_left, self.has_slept = int(n_trials * defaults.TRIAL_ROWS), True

    @inlined
    def sleep(self, is_alarmed: bool) -> None:
        """Take in a row for which the member slept."""
        self.n_left -= 1
        if is_alarmed:
            self.n_left = self.n_failures = 0


class Alarm(State, saved_as="alarm"):
    """A CUSUM test for a rise in the loss, after which a sleeper may be what the stream needs."""

    count: int = saved(most="rows", merge=Merge.COUNT)
    usual_loss: float = saved(merge=Merge.MEAN)
    evidence: float = saved(merge=Merge.REFIT)

    @inlined
    def rings(self, loss: float) -> bool:
        rise = min(loss / (self.usual_loss + 1e-300), defaults.LARGEST_RISE)
        self.count += 1
        rate = max(1 / self.count, defaults.MIXTURE_MEMORY_RATE)
        self.usual_loss += rate * (loss - self.usual_loss)
        self.evidence = max(self.evidence + rise - defaults.ALARM_RISE, 0.0)
        if self.evidence < defaults.ALARM_EVIDENCE:
            return False
        self.evidence = 0.0
        return True
