"""From format 1, whose structs went by their classes' names and whose enums were numbers."""

from typing import Any

import numpy as np

from .walking import each_object

Tree = dict[str, Any]

_LOSSES = dict(enumerate(["logistic", "hinge", "squared", "absolute", "quantile"]))
_RULES = dict(enumerate(["constant", "adaptive", "sqrt", "strong", "smooth"]))
_WEIGHTINGS = dict(enumerate(["none", "uniform", "linear", "polynomial", "polynomial"]))
_AUTO_AVERAGE = 4
_SHAPES = dict(enumerate(["abel", "gaussian", "matern", "periodic", "polynomial"]))

# Predictions depended on these constants, which were in the code and not in the file.
_SCALER = {"settling_count": 16.0, "wary_count": 100.0, "common_novelty": 0.1}
_HIDDEN_LAYER = {"left_slope": -0.5, "amplitude": 2.0}


def upgraded(tree: Tree) -> Tree:
    position = tree["extras"].get("run", {}).get("position") or {}
    if position.get("previous"):  # a cluster's model from a round earlier
        position["previous"] = _engine(position["previous"])
    for saved in each_object(tree["model"]):
        if "state" in saved:
            saved["state"] = _state(saved["class"], saved["state"])
    return tree


def _state(class_name: str, old: Tree) -> Tree:
    if class_name == "ConformalRegressor":
        return _renamed(old, "calibrator")
    if class_name.startswith("batch."):
        return _batch_model(old)
    return old if class_name == "LateLabels" else _engine(old)


def _batch_model(old: Tree) -> Tree:
    if centers := old["solution"]["centers"]:
        name, options = centers["kernel"]
        centers["kernel"] = {"class": f"kernels.{name}", "options": options}
    return old | {"loss": _loss(old["loss"])}


def _engine(old: Tree) -> Tree:
    pipeline = old["pipeline"]
    scaler: Tree = _renamed(pipeline["scaler"], "scaler") | _SCALER
    n_coordinates = (2 if scaler["standardize"] else 1) * (1 + len(old["features"]))
    for key in "features", "targets":
        scaler[key] = _renamed(scaler[key], "moments")
        scaler[key]["table"]["clip_until"] = scaler[key]["table"].pop("wary_until")
    if pipeline["n_targets"] != len(scaler["targets"]["table"]["mean"]):
        raise ValueError("n_targets disagrees with the targets' scales")
    return _picked(old, "features names distance warned attachments") | {
        "n_learned": scaler["n_rows"],
        "warmup": old["opening"],
        "loop": {
            "part": "row_loop",
            "scaler": scaler,
            "loss": _loss(pipeline["loss"]),
            "served_loss": _renamed(pipeline["progress"], "served_loss"),
        },
        "learner": _learner(old["head"], n_coordinates),
    }


def _learner(head: Tree, n_coordinates: int) -> Tree:
    match head["class"]:
        case "Linear" | "Mirror":
            identity = {"part": "identity", "n_coordinates": n_coordinates}
            return _sgd_learner(identity, head["weights"])
        case "Fourier":
            fourier = _picked(head, "keys quantiles radii amplitudes", part="fourier")
            return _sgd_learner(fourier, head["weights"])
        case "Nystrom":
            nystrom = _picked(head, "max_centers factor holders n_rows", part="nystrom")
            nystrom["kernel"] = _kernel(head["profile"])
            nystrom["centers"] = _renamed(head["centers"], "points")
            return _sgd_learner(nystrom, head["weights"])
        case "Network":
            layer = _picked(head, "seed lag decay is_drawn", part="hidden_layer") | _HIDDEN_LAYER
            learner = _sgd_learner(layer | {"weights": head["hidden"]}, head["weights"])
            return learner | _picked(head, "n_rows slopes2 signs", part="network")
        case "KernelMachine":
            return _machine(head, max_points=0)
        case "Blend":
            linear = _learner(head["linear"], n_coordinates)
            members = [linear, _machine(head["machine"], head["max_points"])]
            return _renamed(head["mixture"], "mixture") | {"members": members}
    raise ValueError(f"there is no head {head['class']!r}")


def _machine(old: Tree, max_points: int) -> Tree:
    """Its countdown to a fold is left out, as that follows from the rows learned."""
    capacity, learners = np.size(old["points"]["starts"]) - 1, []
    for expansion in old["expansions"]:
        row = {"part": "kernel_row", "kernel": _kernel(expansion["profile"]), "capacity": capacity}
        learners.append(_sgd_learner(row, expansion) | {"part": "kernel_learner"})
    points = _renamed(old["points"], "points")
    return {
        "part": "kernel_machine",
        "points": points,
        "learners": learners,
        "max_points": max_points,
    }


def _sgd_learner(feature_map: Tree, space: Tree) -> Tree:
    sgd = space["sgd"]
    rule, averager = sgd["rule"], sgd["averager"]
    if sgd["n_scores"] != len(space["iterate"]):
        raise ValueError("n_scores disagrees with θ")
    ledger = "n weight loss tangents largest_features2 largest_target2 is_unweighted"
    return {
        "part": "sgd_learner",
        "feature_map": feature_map,
        "space": _space(space),
        "sgd": {
            "part": "sgd",
            "loss": _loss(sgd["loss"]),
            "rule": _picked(rule, "constant l2 forgetting count gradients2", part="step_rule")
            | {"kind": _RULES[rule["kind"]], "dog_factor": rule["factor"]},
            "average": _picked(averager, "forgetting count", part="average")
            | {"weighting": _WEIGHTINGS[averager["kind"]]},
            "ledger": _picked(sgd["ledger"], ledger, part="ledger"),
            "drift": _renamed(sgd["watch"], "cusum"),
        },
        "mix": {
            "part": "mix",
            "is_learned": averager["kind"] == _AUTO_AVERAGE,
            "share": averager["mix"],
            "slopes2": averager["mix_slopes2"],
            "drift": _renamed(averager["watch"], "cusum"),
        },
    }


def _space(old: Tree) -> Tree:
    sgd = old["sgd"]
    rule, averager = sgd["rule"], sgd["averager"]
    space = _picked(sgd, "scale norm2 largest_norm2 is_exact") | {
        "radius": rule["radius"],
        "travel": {
            "part": "travel",
            "noise_share": rule["noise_share"],
            "dist2": rule["travelled2"],
            "max_dist2": rule["reach2"],
        },
        "offset_scale": averager["of_remainder"],
        "mean_weight": averager["of_iterate"],
        "retired_norm": sgd["ledger"]["retired_norm"],
        "iterate": old["iterate"],
        "mean_offset": old["remainder"],
        "gradient_sum": old["gradient_sum"],
    }
    if old["class"] == "Expansion":
        return space | _picked(old, "gradient_norm2", part="expansion")
    space |= _picked(old, "is_live live n_live n_dense", part="weights")
    if old["class"] == "MirrorWeights":
        space |= _picked(old, "dual masses total shift rate lost", part="mirror_weights")
        space["folded_total"] = old["swept_total"]
    return space


def _loss(old: Tree) -> Tree:
    kind, level = _LOSSES[old["kind"]], old["quantile"]
    parameter = level if kind == "quantile" else 0.0
    return _picked(old, "classifies", part="loss") | {"kind": kind, "parameter": parameter}


def _kernel(old: Tree) -> Tree:
    return _renamed(old, "kernel_function") | {"shape": _SHAPES[old["shape"]]}


def _picked(old: Tree, keys: str, **others: Any) -> Tree:
    return {key: old[key] for key in keys.split()} | others


def _renamed(old: Tree, part: str) -> Tree:
    """The same fields, under a stable name."""
    return {"part": part} | {key: value for key, value in old.items() if key != "class"}
