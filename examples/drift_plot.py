"""Plot how the default models recover when the concept flips at row 20,000.

Usage: python examples/drift_plot.py [FILE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import streamlearn as sl

FLIP, ROWS, WINDOW = 20_000, 24_000, 500

rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 5))
is_flipped, is_mislabelled = np.arange(ROWS) >= FLIP, rng.random(ROWS) < 0.1
y = (X @ rng.normal(size=5) > 0) ^ is_flipped ^ is_mislabelled

figure = Figure(figsize=(8, 3.8), layout="constrained")
axes = figure.subplots()
for model in (sl.LinearClassifier(), sl.KernelClassifier(), sl.AutoClassifier()):
    is_wrong = model.test_then_train(X, y) != y
    recent = np.convolve(is_wrong, np.ones(WINDOW) / WINDOW, "valid")
    axes.plot(np.arange(WINDOW, ROWS + 1), recent, label=str(model), linewidth=1)
    before, after = is_wrong[FLIP - 4000 : FLIP].mean(), is_wrong[FLIP + 1000 : FLIP + 3000].mean()
    print(f"{model}: {before:.1%} wrong before the flip, and {after:.1%} around 2,000 rows later")
axes.axvline(FLIP, color="gray", linestyle=":", label="the labels flip")
axes.set(xlim=(15_000, ROWS), ylim=(0, None), xlabel="rows", ylabel=f"error, last {WINDOW} rows")
axes.set_title("Default settings, with 10% of the labels wrong")
axes.legend()
path = sys.argv[1] if len(sys.argv) > 1 else "drift.png"
figure.savefig(path, dpi=100)
print("Wrote", path)
