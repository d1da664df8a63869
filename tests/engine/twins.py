"""Plain twins that `streamlearn.testing` does not have."""

import numpy as np


def explicit_features(gram):
    """Rows whose products are the Gram matrix, so that kernel SGD becomes linear SGD."""
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(np.maximum(values, 0))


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
