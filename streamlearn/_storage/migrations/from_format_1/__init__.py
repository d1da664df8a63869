"""From format 1, whose structs went by their classes' names and whose enums were numbers."""

from ..walking import Tree, each_object, picked
from .heads import upgraded_learner
from .runs import upgraded_calibrator, upgraded_late_labels, upgraded_run
from .sgd import upgraded_loop, upgraded_loss


def upgraded(tree: Tree) -> Tree:
    position = tree["extras"].get("run", {}).get("position") or {}
    if position.get("previous"):  # a cluster's model from a round earlier
        position["previous"] = _engine(position["previous"])
    for shard in position.get("shards", []):
        shard["had_labels"] = True
    if "run" in tree["extras"]:
        tree["extras"]["run"] = upgraded_run(tree["extras"]["run"])
    for saved in each_object(tree["model"]):
        if "categorical" in saved["options"]:
            saved["options"]["text"] = []
        if saved["class"].endswith("Classifier") and not saved["class"].startswith("batch."):
            saved["options"] |= {"known_classes": [], "costs": None}
        if "geometry" in saved["options"]:  # the linear models
            saved["options"]["crosses"] = []
        if "compression" in saved["options"]:  # the kernel models
            saved["options"]["learn_distance"] = False
        if "state" in saved:
            saved["state"] = _state(saved["class"], saved["state"])
    return tree


def _state(class_name: str, old: Tree) -> Tree:
    if class_name == "ConformalRegressor":
        return upgraded_calibrator(old)
    if class_name.startswith("batch."):
        return _batch_model(old)
    return upgraded_late_labels(old) if class_name == "LateLabels" else _engine(old)


def _batch_model(old: Tree) -> Tree:
    if centers := old["solution"]["centers"]:
        name, options = centers["kernel"]
        centers["kernel"] = {"class": f"kernels.{name}", "options": options}
    codes, features = old["encoder"]["vocabulary"]
    vocabulary = {"codes": codes, "texts": [], "features": features}
    old["encoder"]["vocabulary"] = vocabulary | {"calendar": _calendar(has_schema=False)}
    return old | {"loss": upgraded_loss(old["loss"])}


def _engine(old: Tree) -> Tree:
    pipeline = old["pipeline"]
    scaler = pipeline["scaler"]
    n_coordinates = (2 if scaler["standardize"] else 1) * (1 + len(old["features"]))
    return picked(old, "features names distance warned attachments") | {
        "calendar": _calendar(has_schema="schema" in old["attachments"]),
        "n_learned": scaler["n_rows"],
        "warmup": old["opening"],
        "loop": upgraded_loop(pipeline, len(old["names"])),
        "learner": upgraded_learner(old["head"], n_coordinates),
    }


def _calendar(has_schema: bool) -> Tree:
    """The reader converted times to UTC, and in Python they stayed on their own clocks."""
    return {"clock": "utc" if has_schema else "as given", "has_trend": False}
