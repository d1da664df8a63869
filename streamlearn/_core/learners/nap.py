"""When a mixture's member sleeps, and when it wakes."""

from ..._jit.compiler import inlined
from .. import defaults
from ..state import Merge, State, saved, setting


class Nap(State, saved_as="nap"):
    """A member whose mean share over a trial is too small skips rows, and then has another trial.

    Each failure in succession doubles the nap, up to a limit. A merge wakes every member.
    """

    is_allowed: bool = setting()
    has_slept: bool = saved(merge=Merge.MAX)
    n_to_sleep: int = saved(merge=Merge.REFIT)  # rows; 0 while it is awake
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
            self.n_to_sleep, self.has_slept = int(n_trials * defaults.TRIAL_ROWS), True

    @inlined
    def sleep(self, is_alarmed: bool) -> None:
        """Take in a row for which the member slept."""
        self.n_to_sleep -= 1
        if is_alarmed:
            self.n_to_sleep = self.n_failures = 0
