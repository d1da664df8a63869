"""Slow, obvious versions of the compiled routines, written from the formulas."""

import math

import numpy as np
from scipy.special import expit, logsumexp, softmax


def loss_and_gradient(loss, y, z, n_classes=0):
    """`y` is a class's index or a number. Two classes share one score, positive for class 1."""
    if n_classes == 0 or loss == "squared":
        wanted = y
        if n_classes:
            wanted = 2.0 * y - 1 if n_classes == 2 else 2.0 * np.eye(n_classes)[y] - 1
        residual = z - wanted
        if loss == "squared":
            return np.sum(residual**2), 2 * residual
        return np.sum(np.abs(residual)), np.sign(residual)
    if n_classes == 2:
        sign = 2.0 * y - 1
        margin = sign * z[0]
        if loss == "logistic":
            return np.logaddexp(0, -margin), np.array([-sign * expit(-margin)])
        return max(0, 1 - margin), np.array([-sign * (margin < 1)])
    own = np.eye(n_classes)[y]
    if loss == "logistic":
        return logsumexp(z) - z[y], softmax(z) - own
    rival = np.argmax(np.where(own == 1, -np.inf, z))
    value = max(0, 1 + z[rival] - z[y])
    return value, (np.eye(n_classes)[rival] - own) * (value > 0)


def lipschitz(loss, n_classes, largest_score, largest_target):
    if loss == "squared":
        reach = {0: largest_target, 2: 1}.get(n_classes, math.sqrt(n_classes))
        return 2 * (largest_score + reach)
    return math.sqrt(2) if n_classes > 2 else 1


class Sgd:
    """Projected SGD on explicit features, keeping every iterate."""

    def __init__(self, features, y, *, loss, step, radius, n_classes=0, l2=0.0, w=None):
        w = np.ones(len(y)) if w is None else w
        theta = np.zeros((n_classes if n_classes > 2 else 1, features.shape[1]))
        self.iterates = [theta]
        losses = tangents = gradients2 = largest_features = largest_target = 0.0
        gradient_sum = np.zeros_like(theta)
        for t, (x, target, weight) in enumerate(zip(features, y, w, strict=True), start=1):
            z = theta @ x
            value, g = loss_and_gradient(loss, target, z, n_classes)
            gradient = weight * np.outer(g, x)
            losses += weight * value
            tangents += weight * (value - g @ z)
            gradient_sum += gradient
            gradients2 += np.sum(gradient**2)
            largest_features = max(largest_features, np.linalg.norm(x))
            largest_target = max(largest_target, abs(target))
            G = lipschitz(loss, n_classes, radius * largest_features, largest_target)
            if step == "adaptive":
                gamma = 0.36 * radius / math.sqrt(gradients2)
            elif step == "sqrt":
                gamma = math.sqrt(2) * radius / (G * largest_features * math.sqrt(t))
            else:
                gamma = step
            theta = theta - gamma * (gradient + 2 * weight * l2 * theta)
            theta = theta * radius / max(radius, np.linalg.norm(theta))
            self.iterates.append(theta)
        self.G, self.R = G, largest_features
        self.online_risk = losses / w.sum()
        self.lower_bound = (tangents - radius * np.linalg.norm(gradient_sum)) / w.sum()
        self.n_projected = sum(np.linalg.norm(theta) > radius - 1e-12 for theta in self.iterates)

    def served(self, average):
        if average == "last":
            return self.iterates[-1]
        if average == "uniform":
            return np.mean(self.iterates[:-1], axis=0)
        mean, power = self.iterates[0], {"linear": 2, "polynomial": 4}[average]
        for t, theta in enumerate(self.iterates[1:], start=1):
            mean = mean + power / (t + power) * (theta - mean)
        return mean


def explicit_features(gram):
    """Rows whose products are the Gram matrix, so that kernel SGD becomes linear SGD."""
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(np.maximum(values, 0))


def mean_loss(loss, theta, features, y, n_classes):
    rows = zip(features, y, strict=True)
    return np.mean([loss_and_gradient(loss, label, theta @ x, n_classes)[0] for x, label in rows])


def thinned(gram, distances, kept, dropped, alpha, n_neighbours, spacing, jitter):
    """Each dropped point's coefficient, projected on its nearest kept points, then mended."""
    result = alpha.copy()
    for point in dropped:
        near = kept[np.argsort(distances[point, kept], kind="stable")[:n_neighbours]]
        system = gram[np.ix_(near, near)] + 1 + jitter * np.eye(n_neighbours)
        result[near] += alpha[point] * np.linalg.solve(system, gram[near, point] + 1)
    landmarks = kept[::spacing]
    errors = gram[landmarks] @ alpha - gram[np.ix_(landmarks, kept)] @ result[kept]
    system = gram[np.ix_(landmarks, landmarks)] + jitter * np.eye(len(landmarks))
    result[landmarks] += np.linalg.solve(system, errors)
    return result[kept]
