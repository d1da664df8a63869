"""The scales, the steps and θ of format 1."""

import numpy as np

from ..walking import Tree, picked, renamed

_LOSSES = dict(enumerate(["logistic", "hinge", "squared", "absolute", "quantile"]))
_RULES = dict(enumerate(["constant", "adaptive", "sqrt", "strong", "smooth"]))
_WEIGHTINGS = dict(enumerate(["none", "uniform", "linear", "polynomial", "polynomial"]))
_AUTO_AVERAGE = 4

# Predictions depended on these constants, which were in the code and not in the file.
_SCALER = {"settling_count": 16.0, "wary_count": 100.0, "common_novelty": 0.1}
_SCALER |= {"significance": 0.0, "reach": 100.0, "mean_outcome": 0.0}
_NO_ITERATE_LOSSES = dict.fromkeys(["iterates_weight", "last_loss", "average_loss"], 0.0)
_NO_SURPLUS = {"entropic": 0.0, "quadratic": 0.0}  # which is true of any rows
_NO_TREND = {"part": "trend", "horizon": 100.0, "clock": 0, "unit": 1.0, "n_doubted": 0}
_NO_TREND |= dict.fromkeys(["strength", "hold", "start", "now", "last_time", "backward_share"], 0.0)
_NO_TREND |= {"has_turned": False}


def upgraded_loop(pipeline: Tree, n_names: int) -> Tree:
    scaler: Tree = renamed(pipeline["scaler"], "scaler") | _SCALER
    for key in "features", "targets":
        scaler[key] = _moments(scaler[key])
    if pipeline["n_targets"] != len(scaler["targets"]["table"]["mean"]):
        raise ValueError("n_targets disagrees with the targets' scales")
    return {
        "part": "row_loop",
        "scaler": scaler | {"trend": dict(_NO_TREND), "has_log_link": False},
        "label_order": _label_order(n_names, has_learned=scaler["n_rows"] > 0),
        "loss": upgraded_loss(pipeline["loss"]),
        "served_loss": renamed(pipeline["progress"], "served_loss")
        | _NO_ITERATE_LOSSES
        | {"has_late_labels": False},
        "history": _empty_history(scaler["n_rows"]),
    }


def _empty_history(n_rows: int) -> Tree:
    numbers = "online_risk served_risk tangents entropic quadratic G D R bound_factor"
    numbers += " progressive_loss recent_loss last_loss average_loss"
    types = dict.fromkeys(numbers.split(), "f8") | {"row": "i8", "n": "i8", "is_intact": "?"}
    points = {name: np.zeros(1, dtype) for name, dtype in types.items()}
    return {"part": "history", "n_rows": n_rows, "next_row": 0, "points": points, "size": 0}


def _moments(old: Tree) -> Tree:
    """Every number was served as if it had explained the outcome."""
    table = dict(old["table"])
    table["clip_until"] = table.pop("wary_until")
    table["last"], table["changed_at"] = table["mean"], table["count"]
    table["drift"] = table["slope"] = table["no_clock_until"] = np.zeros_like(table["mean"])
    table["correlation"] = np.sign(table["count"])
    return renamed(old, "moments") | {"table": table}


def _label_order(n_names: int, has_learned: bool) -> Tree:
    """Classes are counted from here on. It is too late to tell whether they were sorted."""
    return {
        "part": "label_order",
        "n_rows": 0.0,
        "counts": np.zeros(max(2, n_names)),
        "largest_count": 0.0,
        "usual_run": 1.0,
        "is_decided": has_learned,
    } | dict.fromkeys(["label", "run", "longest_run", "sorted_at"], 0)


def _no_prior(n_scores: int) -> Tree:
    """θ has learned the classes' frequencies, and goes on doing so."""
    arrays = {"weights": np.zeros(max(2, n_scores)), "offsets": np.zeros(n_scores)}
    return {"part": "prior", "is_on": False, "first_weight": 0.0} | arrays


def upgraded_sgd_learner(feature_map: Tree, space: Tree) -> Tree:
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
            "loss": upgraded_loss(sgd["loss"]),
            "rule": picked(rule, "constant l2 forgetting count gradients2", part="step_rule")
            | {"kind": _RULES[rule["kind"]], "dog_factor": rule["factor"]},
            "average": picked(averager, "forgetting count", part="average")
            | {"weighting": _WEIGHTINGS[averager["kind"]]},
            "ledger": picked(sgd["ledger"], ledger, part="ledger")
            | _NO_SURPLUS
            | {"served": np.inf if sgd["ledger"]["n"] else 0.0},
            "prior": _no_prior(sgd["n_scores"]),
            "drift": _cusum(sgd["watch"]),
        },
        "mix": {
            "part": "mix",
            "is_learned": averager["kind"] == _AUTO_AVERAGE,
            "share": averager["mix"],
            "slopes2": averager["mix_slopes2"],
            "drift": _cusum(averager["watch"]),
        },
    }


def _cusum(old: Tree) -> Tree:
    return renamed(old, "cusum") | {"n_drifts": 0}


def _space(old: Tree) -> Tree:
    sgd = old["sgd"]
    rule, averager = sgd["rule"], sgd["averager"]
    space = picked(sgd, "scale norm2 largest_norm2 is_exact") | {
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
        return space | picked(old, "gradient_norm2", part="expansion")
    space |= picked(old, "is_live live n_live n_dense", part="weights")
    space["rarity"] = {"part": "rarity", "is_on": False, "n_rows": 0, "counts": np.zeros(0)}
    if old["class"] == "MirrorWeights":
        space |= picked(old, "dual masses total shift rate lost", part="mirror_weights")
        space["folded_total"] = old["swept_total"]
    return space


def upgraded_loss(old: Tree) -> Tree:
    kind, level = _LOSSES[old["kind"]], old["quantile"]
    parameter = level if kind == "quantile" else 0.0
    return picked(old, "classifies", part="loss") | {"kind": kind, "parameter": parameter}
