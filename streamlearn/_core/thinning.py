import numpy as np
from .points import Points

KEPT_SHARE = 0.5
N_NEIGHBOURS = 8
MODE = 0


def thin(machine, example):
    points = machine.points
    n = points.size
    X = points.to_dense(np.unique(points.coordinates[: points.starts[n]])) / points.unit
    n2 = (X * X).sum(1)
    D = np.sqrt(np.maximum(n2[:, None] + n2 - 2 * X @ X.T, 0))
    np.fill_diagonal(D, 0)
    imp = 0
    for e in machine.expansions:
        last, mean = e.sgd.plain(e.iterate[:, :n], e.remainder[:, :n])
        a = (last**2 + mean**2).sum(0)
        if MODE == 1:
            near = np.partition(D, 1, axis=1)[:, 1]
            a = a * (1 - np.exp(-2 * near * e.profile.sharpness))
        if MODE == 2:
            near = np.where(np.tri(n, k=-1, dtype=bool), D, 99).min(1)
            a = a * (1 - np.exp(-2 * near * e.profile.sharpness))
        imp = imp + a / a.sum()
    order = np.argsort(-imp, kind="stable")
    m = int(KEPT_SHARE * n)
    keep, drop = np.sort(order[:m]), order[m:]
    Dk, Dd = D[np.ix_(keep, keep)], D[np.ix_(drop, keep)]
    nb = np.argpartition(Dd, N_NEIGHBOURS, axis=1)[:, :N_NEIGHBOURS]
    for e in machine.expansions:
        k = lambda d: np.exp(-d * e.profile.sharpness) + e.profile.constant
        G = k(Dk[nb[:, :, None], nb[:, None, :]]) + 1e-4 * np.eye(N_NEIGHBOURS)
        c = np.linalg.solve(G, k(np.take_along_axis(Dd, nb, 1))[..., None])[..., 0]
        T = np.zeros((len(drop), m))
        np.put_along_axis(T, nb, c, 1)
        e.iterate = e.iterate[:, keep] + e.iterate[:, drop] @ T
        e.remainder = e.remainder[:, keep] + e.remainder[:, drop] @ T
        e.gradient_sum = np.zeros_like(e.iterate)
        e.sgd.ledger.retired_norm += e.gradient_norm()
        e.gradient_norm2 = 0.0
    machine.points = points.subset(keep)
    machine.reserve(example, n)
