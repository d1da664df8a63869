"""The models whose files are kept: one for each shape that a saved state can have."""

import streamlearn as sl
from streamlearn import batch

from .recipes import Recipe

RECIPES = {
    "auto-thinned": Recipe(sl.AutoRegressor(), "value", 2060, "plain"),
    "auto-untaught": Recipe(sl.AutoClassifier(), "classes", 0),
    "linear-untaught": Recipe(sl.LinearRegressor(), "value", 0),
    "linear-hashing": Recipe(sl.LinearClassifier(max_features=5), "binary", 100),
    "linear-dates": Recipe(sl.LinearRegressor(categorical=["zip"]), "value", 10, "typed"),
    "linear-suspecting-drift": Recipe(sl.LinearClassifier(l2=0.01), "flipping binary", 210),
    "l1-classifier": Recipe(sl.LinearClassifier(geometry="l1", radius=5), "classes", 100),
    "kernel-before-fold": Recipe(
        sl.KernelRegressor(compression=sl.RandomFeatures(32, after=100)), "value", 80
    ),
    "neural-classifier": Recipe(sl.NeuralClassifier(n_hidden=8), "classes", 100),
    "multi-target-kernel": Recipe(sl.MultiTargetKernelRegressor(half_life=50), "targets", 80),
    "merged-linear": Recipe(sl.LinearRegressor(), "value", 100, parts=2),
    "merged-auto": Recipe(sl.AutoClassifier(), "binary", 70, "plain", parts=2),
    "conformal": Recipe(sl.ConformalRegressor(sl.LinearRegressor(), window=50), "value", 100),
    "late-labels": Recipe(sl.LateLabels(sl.LinearRegressor(), max_waiting=20), "value", 40),
    "late-labels-default": Recipe(
        sl.LateLabels(sl.LinearClassifier(categorical=["zip"]), wait_rows=8, default_label="no"),
        "binary",
        20,
        "typed",
    ),
    "late-intervals": Recipe(
        sl.LateLabels(sl.ConformalRegressor(sl.LinearRegressor(), level=0.7, window=50)),
        "value",
        60,
    ),
    "auto-classes": Recipe(sl.AutoClassifier(text=["note"]), "late class", 200, "typed"),
    "auto-interactions": Recipe(sl.AutoRegressor(half_life=500), "value", 600),
    "linear-costs": Recipe(
        sl.LinearClassifier(known_classes=["low", "rare"], costs={"low": 4}), "classes", 100
    ),
    "linear-crosses": Recipe(sl.LinearRegressor(crosses=[("a", "colour")]), "value", 100),
    "linear-counts": Recipe(sl.LinearRegressor(loss="poisson"), "count", 100),
    "linear-trend": Recipe(sl.LinearRegressor(), "rising value", 400, "timed"),
    "linear-drifted": Recipe(sl.LinearClassifier(), "flipping binary", 700),
    "l1-regressor": Recipe(sl.LinearRegressor(geometry="l1", radius=2), "value", 100),
    "kernel-still-opening": Recipe(sl.KernelClassifier(), "binary", 30),
    "kernel-exact": Recipe(sl.KernelClassifier(radius=5), "classes", 100),
    "kernel-folded": Recipe(
        sl.KernelRegressor(compression=sl.RandomFeatures(32, after=80)), "value", 120
    ),
    "kernel-nystrom": Recipe(sl.KernelRegressor(compression=sl.Nystrom(16)), "value", 120),
    "kernel-learned-distance": Recipe(sl.KernelRegressor(learn_distance=True), "value", 240),
    "neural-regressor": Recipe(sl.NeuralRegressor(n_hidden=8), "value", 100),
    "multi-target-linear": Recipe(sl.MultiTargetLinearRegressor(), "targets", 80),
    "erm-classifier": Recipe(batch.ERMClassifier(l2=0.01), "classes"),
    "erm-regressor": Recipe(batch.ERMRegressor(l2=0.01, categorical=["zip"]), "value", 20, "typed"),
    "erm-kernel-classifier": Recipe(
        batch.ERMClassifier(kernel="gaussian", n_centers=10, l2=0.01), "binary"
    ),
    "erm-kernel-regressor": Recipe(
        batch.ERMRegressor(kernel=sl.kernels.Matern(1.5, 2.0), n_centers=10, l2=0.01), "value"
    ),
    "early-stopping-classifier": Recipe(batch.EarlyStoppingClassifier(max_iter=30), "binary"),
    "early-stopping-regressor": Recipe(
        batch.EarlyStoppingRegressor(kernel="abel", n_centers=10, stop="sqrt"), "value"
    ),
    "falkon-classifier": Recipe(batch.FalkonClassifier(n_centers=10), "classes"),
    "falkon-regressor": Recipe(batch.FalkonRegressor(n_centers=10), "value"),
}


def history(name, model):
    """What is observed of the model now, and after 40 more rows. A batch model is fitted anew."""
    recipe = RECIPES[name]
    before = recipe.observe(model)
    if hasattr(model, "members"):  # format 1's release gave the heaviest one's report as `risk`
        before["risk"] = max(model.members, key=lambda member: member.weight).risk
    recipe.teach(model, 40, seed=50)
    return {"before": before, "after": recipe.observe(model)}
