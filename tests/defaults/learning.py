"""Plain twins of the default learning rules, on explicit features."""

import math
from collections import Counter

import numpy as np
from scipy.special import softmax

from streamlearn.testing import loss_and_gradient

from .classes import Place, Prior
from .scaling import forgetting

LINEAR = {"factor": 1.05, "noise_share": 0.75}
KERNEL = {"factor": 2.5, "noise_share": 0.3}
KEEP, RESTART, REVERSE = 1, 0, -1  # what a predictor is multiplied by
ANYWHERE = Place()
NONE = slice(0)


class Cusum:
    """Adds up how far the agreement of scores with outcomes falls below a fifth of its usual."""

    def __init__(self):
        self.count, self.size, self.usual = 0, 0.0, 0.0
        self.evidence, self.suspects, self.turns = 0.0, [], []

    def test(self, agreement, has_opposite, place):
        if place.run_damping < 1:
            return KEEP
        self.count += 1
        rate = max(1 / self.count, 0.001 * place.pace)
        self.size += rate * (min(abs(agreement), 1000 * self.size + 1) - self.size)
        if self.size == 0:
            return KEEP
        agreement = np.clip(agreement / self.size, -2, 2)
        self.usual += rate * (agreement - self.usual)
        self.evidence += (1 if place.is_minority else place.pace) * (self.usual / 5 - agreement)
        self.suspects.append(agreement)

        turn = KEEP
        if self.count > 200 and self.evidence * self.usual > 30:
            is_opposite = has_opposite and np.mean(self.suspects) < -self.usual / 2
            turn = REVERSE if is_opposite else RESTART
            self.turns.append(turn)
        if turn != KEEP or self.evidence <= 0 or self.usual <= 0:
            self.evidence, self.suspects = 0.0, []
        if turn == RESTART:
            self.count = 0
        return turn


class Steps:
    """γ = c·r / √Σ‖g φ‖², where r is the furthest that θ has travelled, less some of its noise.

    A move is −γ m g φ, with a multiple m for each coordinate, and both norms allow for that.
    """

    def __init__(self, factor, noise_share, half_life):
        self.factor, self.kept = factor, 1 - forgetting(half_life)
        self.noise_share = 0.0 if half_life else noise_share
        self.restart()

    def restart(self):
        self.count, self.gradients2, self.travelled2, self.reach2 = 0.0, 0.0, 1.0, 1.0

    def next(self, gradient, m):
        self.count = self.kept * self.count + 1
        self.gradients2 = self.kept * self.gradients2 + np.sum(m * gradient**2)
        return self.factor * math.sqrt(self.reach2 / self.gradients2) if self.gradients2 else 0.0

    def travel(self, before, after, move, m):
        noise = (1 - self.noise_share) * np.sum(move**2 / m)
        self.travelled2 += np.sum((after**2 - before**2) / m) - noise
        self.reach2 = max(self.reach2, self.travelled2)


class Rarity:
    """An indicator's step is multiplied by the fourth root of the rows for each that has it."""

    def __init__(self, width, indicators):
        self.indicators, self.n_rows, self.counts = indicators, 0, np.zeros(width)

    def multiples(self, phi, n_steps):
        self.n_rows += 1
        self.counts += phi != 0
        m, counts = np.ones(len(phi)), np.maximum(self.counts[self.indicators], 1)
        m[self.indicators] = np.minimum(self.n_rows / counts, n_steps) ** 0.25
        return m


class Average:
    """The polynomial average of the iterates, and the share `mix` that the last one is served."""

    def __init__(self, theta, half_life):
        self.mean, self.least_rate = theta, forgetting(half_life)
        self.count, self.mix, self.slopes2, self.mixes = 0, 0.5, 0.0, []

    def learn_mix(self, slope, pace):
        if slope:
            self.slopes2 = (1 - 0.001 * pace) * self.slopes2 + slope**2
            self.mix = np.clip(self.mix - 0.1 * slope / math.sqrt(self.slopes2), 0, 1)
            if self.mix > 0.9:
                self.count *= 1 - 0.01 * pace
        self.mixes.append(self.mix)

    def take_in(self, theta, turn):
        self.count = 1 if turn == RESTART else self.count + 1
        rate = max(4 / (self.count + 4), self.least_rate)
        self.mean = (1 - rate) * turn * self.mean + rate * theta


class Learner:
    """SGD without a radius: logistic for labels, which are numbered as they arrive, or squared."""

    def __init__(
        self, width, *, classifies, factor, noise_share, half_life=None, l2=0.0, indicators=NONE
    ):
        self.theta, self.l2 = np.zeros((1, width)), l2
        self.n_classes = 2 if classifies else 0
        self.steps = Steps(factor, noise_share, half_life)
        self.rarity = Rarity(width, NONE if l2 else indicators)
        self.average = Average(self.theta, half_life)
        self.theta_test, self.mean_test = Cusum(), Cusum()
        self.prior, self.n_capped = Prior(), 0

    def loss(self, y, scores):
        name = "logistic" if self.n_classes else "squared"
        return loss_and_gradient(name, y, scores, self.n_classes)

    def scores(self, phi):
        mix = self.average.mix
        return (mix * self.theta + (1 - mix) * self.average.mean) @ phi + self.prior.offsets()

    def add_third_class(self):
        halves = np.array([[-0.5], [0.5], [0.0]])
        self.theta, self.average.mean = halves * self.theta, halves * self.average.mean
        self.n_classes, self.prior.weights = 3, np.append(self.prior.weights, 0)

    def learn(self, phi, y, weight=1.0, place=ANYWHERE, *, served=None, damping=1.0):
        """`served` is the row as it was predicted, if clipping made `phi` differ from that."""
        served = phi if served is None else served
        before, mean, offsets = self.theta, self.average.mean, self.prior.offsets()
        served_slope = self.loss(y, self.scores(served))[1]
        self.average.learn_mix(weight * served_slope @ (before - mean) @ served, place.pace)

        damped = weight * damping * place.run_damping
        slopes = self.loss(y, before @ phi + offsets)[1]
        gradient = damped * np.outer(slopes, phi)
        m = self.rarity.multiples(phi, self.steps.count + 1)
        gamma = self._capped(self.steps.next(gradient, m), damped, phi @ (m * phi))
        gamma *= max(0.3, place.pace**2)
        shrunk = (1 - 2 * gamma * damped * self.l2) * before
        turn = self._test(self.theta_test, y, shrunk @ phi + offsets, place)
        move = -gamma * m * gradient * (turn == KEEP)
        self.theta = turn * shrunk + move
        self.steps.travel(before, self.theta, move, m)
        if turn == RESTART:
            self.steps.restart()
        mean_turn = self._test(self.mean_test, y, mean @ served + offsets, place)
        self.average.take_in(self.theta, mean_turn)
        if self.n_classes:
            self.prior.weights = self.prior.weights[:: turn or KEEP]
            self.prior.observe(y, weight, place, slopes)

    def _capped(self, gamma, weight, phi2):
        """No step goes past the minimum of the row's own squared loss and penalty."""
        curvature = 2 * weight * (self.l2 + (0 if self.n_classes else phi2))
        self.n_capped += gamma * curvature > 1
        return gamma / max(1, gamma * curvature)

    def _test(self, cusum, y, scores, place):
        if self.n_classes > 2:
            return cusum.test(scores[y] - scores.mean(), False, place)
        return cusum.test((2 * y - 1 if self.n_classes else y) * scores[0], True, place)


class Mixture:
    """Exponential weights on discounted regrets, in units of their own spread."""

    def __init__(self, n_members, loss):
        self.loss, self.regrets, self.spread2 = loss, np.zeros(n_members), 0.0
        self.total_loss = 0.0

    @property
    def shares(self):
        return softmax(-self.regrets / (min(math.sqrt(self.spread2), self.total_loss / 10) or 1))

    def test_then_train(self, scores, y, weight, place):
        """Given each member's scores for the row."""
        shares, blend = self.shares, self.shares @ scores
        (blend_loss, slopes), losses = self.loss(y, blend), [self.loss(y, z)[0] for z in scores]
        regrets = 0.9 * (scores - blend) @ slopes + 0.1 * (np.array(losses) - blend_loss)
        regrets *= weight * place.run_damping
        memory = 1 - 0.001 * place.pace * place.run_damping
        self.total_loss = memory * self.total_loss + weight * place.run_damping * blend_loss
        self.regrets = memory * self.regrets + regrets
        self.spread2 = memory * self.spread2 + (0.9 * shares + 0.1 / len(shares)) @ regrets**2
        return blend


def nystrom(X, kernel, n_centers):
    """The rows that become centres, each row's features L⁻¹k(C, x), and a tally of the reasons."""
    gram, centers, reasons = kernel(X), [], Counter()
    features = np.zeros((len(X), n_centers))

    def coordinates(t):
        return np.linalg.solve(np.linalg.cholesky(gram[np.ix_(centers, centers)]), gram[centers, t])

    for t, x in enumerate(X):
        novelty = 1 - np.sum(coordinates(t) ** 2) / gram[t, t]
        has_rare_feature = np.any(np.count_nonzero(X[centers], axis=0)[x != 0] < 8)
        if len(centers) == n_centers:
            reason = "refused: full"
        elif novelty <= max(0.001, 0.2 * min(1, n_centers / (t + 1))):
            reason = "refused: explained"
        elif len(centers) < n_centers * 7 / 8:
            reason = "novel" if novelty > 0.2 else "over the lowered bar"
        else:
            reason = "from the reserve" if has_rare_feature else "refused: reserved"
        reasons[reason] += 1
        if not reason.startswith("refused"):
            centers.append(t)
        features[t, : len(centers)] = coordinates(t)
    return centers, features, reasons
