"""Fresh training, along each path through the code.

When learning is changed on purpose, `python -m tests.release.goldens` renews the results, and
those of old files that learn on.
"""

import streamlearn as sl
from streamlearn import batch, kernels

from . import learning_on, records
from .recipes import Recipe

RECORD = records.HERE / "goldens.json"
TEXTBOOK = {"standardize": False, "intercept": False}


def _classifier(outcome="binary", n=300, shape="messy", **options):
    return Recipe(sl.LinearClassifier(**options), outcome, n, shape)


def _regressor(outcome="value", n=300, shape="messy", **options):
    return Recipe(sl.LinearRegressor(**options), outcome, n, shape)


def _kernel(outcome="value", n=300, shape="messy", **options):
    cls = sl.KernelRegressor if "value" in outcome else sl.KernelClassifier
    return Recipe(cls(**options), outcome, n, shape)


LINEAR = {
    **{
        f"linear, {loss} loss, {outcome}": _classifier(outcome, loss=loss)
        for loss in ("logistic", "hinge", "squared")
        for outcome in ("binary", "late class")
    },
    "linear, squared loss": _regressor(),
    "linear, absolute loss": _regressor(loss="absolute"),
    "linear, quantile loss": _regressor(loss="quantile", quantile=0.8),
    "linear, sqrt step": _regressor(step="sqrt"),
    "linear, sqrt step in a ball": _classifier("late class", step="sqrt", radius=2),
    "linear, strong step": _regressor(step="strong", l2=0.05, average="linear"),
    "linear, smooth step": _regressor(step="smooth", average="uniform"),
    "linear, constant step": _classifier(step=0.1),
    **{
        f"linear, {average} average": _classifier(average=average)
        for average in ("last", "uniform", "linear", "polynomial")
    },
    "linear, radius": _regressor(radius=0.5),
    "linear, l2": _classifier(l2=0.01),
    "linear, half-life": _regressor(half_life=30),
    "linear, half-life in a ball": _classifier("classes", half_life=30, radius=3),
    "linear, unclipped": _regressor(n=600, clip=None),
    "linear, unscaled": _regressor(shape="plain", standardize=False),
    "linear, textbook": _classifier(shape="plain", radius=1, average="uniform", **TEXTBOOK),
    "linear, hashing": _classifier(max_features=5),
    "linear, dates and codes": _regressor(n=20, shape="typed", categorical=["zip"]),
    "linear, rare large targets": _regressor("claims", 600),
    "l1 regressor": _regressor(geometry="l1", radius=2),
    "l1 classifier": _classifier("late class", geometry="l1", radius=5),
}
KERNEL = {
    **{
        f"kernel {name}": _kernel(kernel=name)
        for name in ("abel", "gaussian", "matern32", "matern52", "polynomial")
    },
    "kernel sobolev": _kernel(shape="periodic", kernel=kernels.PeriodicSobolev(2)),
    "kernel, still opening": _kernel("binary", 40),
    "kernel, late class": _kernel("late class"),
    "kernel, hinge loss in a ball": _kernel("binary", loss="hinge", radius=3),
    "kernel, l2 and half-life": _kernel(l2=0.01, half_life=50),
    "kernel, textbook": _kernel(shape="plain", kernel=kernels.Gaussian(1.0), step=0.2, **TEXTBOOK),
    **{
        f"random features, {name}": _kernel(kernel=name, compression=sl.RandomFeatures(64), seed=3)
        for name in ("abel", "gaussian", "matern32")
    },
    "random features, sobolev": _kernel(
        shape="periodic", kernel=kernels.PeriodicSobolev(1), compression=sl.RandomFeatures(64)
    ),
    "random features, folded": _kernel("classes", compression=sl.RandomFeatures(64, after=100)),
    "nystrom regressor": _kernel(compression=sl.Nystrom(32)),
    "nystrom classifier": _kernel("late class", kernel="gaussian", compression=sl.Nystrom(32)),
}
OTHER_FAMILIES = {
    "auto regressor": Recipe(sl.AutoRegressor(), "value"),
    "auto classifier": Recipe(sl.AutoClassifier(), "late class"),
    "auto, half-life": Recipe(sl.AutoClassifier(half_life=50), "binary"),
    "auto regressor, thinned": Recipe(sl.AutoRegressor(), "value", 2200, "plain"),
    "auto classifier, thinned": Recipe(sl.AutoClassifier(), "classes", 2200),
    "neural regressor": Recipe(sl.NeuralRegressor(n_hidden=16), "value"),
    "neural classifier": Recipe(sl.NeuralClassifier(), "late class"),
    "neural, half-life": Recipe(sl.NeuralRegressor(n_hidden=16, half_life=50, seed=1), "value"),
    "multi-target linear": Recipe(sl.MultiTargetLinearRegressor(), "targets"),
    "multi-target kernel": Recipe(sl.MultiTargetKernelRegressor(), "targets"),
    "conformal": Recipe(sl.ConformalRegressor(sl.LinearRegressor(), window=100), "value"),
    "late labels": Recipe(sl.LateLabels(sl.LinearRegressor(), max_waiting=20), "value"),
}
INPUTS = {
    "weighted linear": Recipe(sl.LinearRegressor(l2=0.01), "value", is_weighted=True),
    "weighted l1": Recipe(sl.LinearClassifier(geometry="l1", radius=5), "binary", is_weighted=True),
    "weighted auto": Recipe(sl.AutoClassifier(), "classes", is_weighted=True),
    "weighted neural": Recipe(sl.NeuralClassifier(n_hidden=16), "binary", is_weighted=True),
    "array, linear": Recipe(sl.LinearClassifier(), "classes", shape="plain", as_array=True),
    "array, unscaled": Recipe(sl.LinearRegressor(**TEXTBOOK), "value", 300, "plain", as_array=True),
    "array, auto": Recipe(sl.AutoRegressor(), "value", shape="plain", as_array=True),
}
DRIFT = {  # long enough that θ is turned as well as the average, where the options allow it
    "flip, linear classifier": _classifier("flipping binary", 3000),
    "flip, linear regressor": _regressor("flipping value", 3000),
    "flip, several classes": _classifier("flipping classes", 1000),
    "flip, l2": _classifier("flipping binary", 3000, l2=0.001),
    "flip, l2 and several classes": _classifier("flipping classes", 1000, l2=0.001),
    "flip, radius": _classifier("flipping binary", 1000, radius=3),
    "flip, kernel": _kernel("flipping binary", 1000),
    "flip, kernel with l2": _kernel("flipping binary", 1000, l2=0.001),
    "flip, kernel with l2 and several classes": _kernel("flipping classes", 1000, l2=0.001),
    "flip, random features": _kernel("flipping binary", 3000, compression=sl.RandomFeatures(64)),
    "flip, l1": _classifier("flipping binary", 1000, geometry="l1", radius=5),
    "flip, auto": Recipe(sl.AutoClassifier(), "flipping binary", 1000),
    "flip, neural": Recipe(sl.NeuralClassifier(n_hidden=16), "flipping binary", 1000),
}
MERGED = {
    "merged linear regressor": Recipe(sl.LinearRegressor(), "value", parts=3),
    "merged linear classifier": Recipe(sl.LinearClassifier(radius=2), "classes", parts=2),
    "merged kernel": Recipe(sl.KernelRegressor(), "value", 100, parts=2),
    "merged random features": Recipe(
        sl.KernelClassifier(compression=sl.RandomFeatures(64)), "binary", parts=2
    ),
    "merged auto": Recipe(sl.AutoClassifier(), "classes", 100, parts=2),
    "merged auto, projected": Recipe(sl.AutoRegressor(), "value", 1100, parts=2),
}
BATCH = {
    "saga": Recipe(batch.ERMClassifier(l2=0.01), "classes"),
    "primal-dual": Recipe(batch.ERMRegressor(loss="quantile", quantile=0.3, l2=0.1), "value"),
    "shuffled sgd": Recipe(batch.ERMClassifier(loss="hinge", solver="sgd"), "binary"),
    "subgradient": Recipe(batch.ERMRegressor(solver="subgradient", max_iter=50), "value"),
    "kernel erm": Recipe(batch.ERMRegressor(kernel="gaussian", n_centers=20, l2=0.01), "value"),
    "early stopping": Recipe(batch.EarlyStoppingRegressor(max_iter=50), "value"),
    "kernel early stopping": Recipe(
        batch.EarlyStoppingClassifier(kernel="abel", n_centers=20, stop="sqrt"), "binary"
    ),
    "falkon regressor": Recipe(batch.FalkonRegressor(n_centers=20), "value"),
    "falkon classifier": Recipe(batch.FalkonClassifier(n_centers=20), "classes"),
}
RECIPES = LINEAR | KERNEL | OTHER_FAMILIES | INPUTS | DRIFT | MERGED | BATCH


def result(name):
    """A merged model learns on, since its steps and scales are merged too."""
    recipe = RECIPES[name]
    model = recipe.taught()
    facts = recipe.observe(model)
    if recipe.parts > 1:
        recipe.teach(model, 40, seed=50)
        facts["learning on"] = recipe.observe(model)
    return facts


if __name__ == "__main__":
    records.write(RECORD, {name: result(name) for name in RECIPES})
    learning_on.renew()
