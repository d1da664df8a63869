"""The heads of format 1, as learners with their feature maps."""

import numpy as np

from ..walking import Tree, picked, renamed
from .sgd import upgraded_sgd_learner

_SHAPES = dict(enumerate(["abel", "gaussian", "matern", "periodic", "polynomial"]))

# Predictions depended on these constants, which were in the code and not in the file.
_HIDDEN_LAYER = {"left_slope": -0.5, "amplitude": 2.0}

_QUIET = {"part": "alarm", "count": 0.0, "usual_loss": 0.0, "evidence": 0.0}


def upgraded_learner(head: Tree, n_coordinates: int) -> Tree:
    match head["class"]:
        case "Linear" | "Mirror":
            identity = {"part": "identity", "n_coordinates": n_coordinates}
            return upgraded_sgd_learner(identity, head["weights"])
        case "Fourier":
            fourier = picked(head, "keys quantiles radii amplitudes", part="fourier")
            fourier["origin"] = np.zeros(n_coordinates)
            return upgraded_sgd_learner(fourier, head["weights"])
        case "Nystrom":
            nystrom = picked(head, "max_centers factor holders n_rows", part="nystrom")
            nystrom["kernel"] = _kernel(head["profile"])
            nystrom["centers"] = _points(head["centers"])
            return upgraded_sgd_learner(nystrom, head["weights"])
        case "Network":
            layer = picked(head, "seed lag decay is_drawn", part="hidden_layer") | _HIDDEN_LAYER
            learner = upgraded_sgd_learner(layer | {"weights": head["hidden"]}, head["weights"])
            return learner | picked(head, "n_rows slopes2 signs", part="network")
        case "KernelMachine":
            return _machine(head, max_points=0)
        case "Blend":
            linear = upgraded_learner(head["linear"], n_coordinates)
            return _mixture(head["mixture"], linear, _machine(head["machine"], head["max_points"]))
    raise ValueError(f"there is no head {head['class']!r}")


def _machine(old: Tree, max_points: int) -> Tree:
    """Its countdown to a fold is left out, as that follows from the rows learned."""
    capacity, learners = np.size(old["points"]["starts"]) - 1, []
    for expansion in old["expansions"]:
        row = {"part": "kernel_row", "kernel": _kernel(expansion["profile"]), "capacity": capacity}
        learners.append(upgraded_sgd_learner(row, expansion) | {"part": "kernel_learner"})
    lessons = {"part": "lessons", "median_share": 0.0, "first": 0, "alarm": dict(_QUIET)}
    lessons |= {"is_open": False, "patience": 0.0}
    counts = dict.fromkeys(["label", "is_minority"], np.zeros(0, np.uint32))
    outcomes = counts | dict.fromkeys(
        ["loss", "weight", "step_damping", "run_damping", "pace"], np.zeros(0)
    )
    return {
        "part": "kernel_machine",
        "points": _points(old["points"]),
        "lessons": lessons | {"outcomes": outcomes, "targets": np.zeros((0, 0))},
        "learners": learners,
        "max_points": max_points,
    }


def _points(old: Tree) -> Tree:
    plain = {
        "coordinates": np.zeros(0, np.uint32),
        "scales": np.zeros(0, np.float32),
        "axes": np.zeros((0, 0), np.float32),
    }
    return renamed(old, "points") | {"metric": {"part": "metric"} | plain}


def _mixture(old: Tree, linear: Tree, machine: Tree) -> Tree:
    """It goes on weighing members by their losses alone. Newer members join when it is opened."""
    awake = {"part": "nap", "has_slept": False, "total_share": 0.0}
    awake |= dict.fromkeys(["n_to_sleep", "n_failures", "n_tried"], 0)
    return renamed(old, "mixture") | {
        "members": [linear, machine],
        "naps": [awake | {"is_allowed": False}, awake | {"is_allowed": True}],
        "alarm": dict(_QUIET),
        "tangent_share": 0.0,
        "widest_spread": np.inf,
        "total_loss": 0.0,
    }


def _kernel(old: Tree) -> Tree:
    return renamed(old, "kernel_function") | {"shape": _SHAPES[old["shape"]]}
