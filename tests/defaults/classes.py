"""Plain twins of the rules for rare classes and long runs. Labels are numbered as they arrive."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np


class Place(NamedTuple):
    """What the labels up to a row's own say about it. The defaults are a regression's."""

    pace: float = 1.0
    run_damping: float = 1.0
    is_minority: bool = False
    outcome: float = 0.0  # the standard score of being class 0


def places(labels):
    counts, run, usual_run, result = Counter(), 0, 1.0, []
    for n, label in enumerate(labels, start=1):
        counts[label] += 1
        if n > 1 and label != labels[n - 2]:
            run, usual_run = 0, 0.9 * usual_run + 0.1 * min(run, 8 * usual_run)
        run += 1
        largest, share = max(counts.values()), counts[0] / n
        n_missed = run * min(1 - counts[label] / n, 1 / usual_run)
        place = Place(
            pace=min(1, (1 - largest / n) / 0.1),
            run_damping=8 / max(8, n_missed),
            is_minority=counts[label] < largest,
            outcome=((label == 0) - share) / (math.sqrt(share * (1 - share)) or 1),
        )
        result.append(place)
    return result


class Prior:
    """A class that leaves the others a share s under a tenth leads them by log(0.1 / s).

    Of three or more, each with under 3% of the largest's weight also takes Newton steps.
    """

    def __init__(self):
        self.weights, self.first_weight = np.zeros(2), None
        self.newton_steps = 0.0

    def observe(self, label, weight, place, slopes):
        self.first_weight = self.first_weight or weight
        self.weights[label] += weight * place.run_damping
        if len(self.weights) > 2:
            steps = weight * place.run_damping * slopes / np.maximum(self.weights, weight)
            self.newton_steps -= steps * (self.weights < 0.03 * self.weights.max())

    def offsets(self):
        if self.first_weight is None:
            return np.zeros(1)
        total = self.weights.sum()
        leads = np.log(np.maximum(1, 0.1 * total / (total - self.weights + self.first_weight)))
        return np.diff(leads) if len(leads) == 2 else leads + self.newton_steps
