"""Plot the online risk, its certified lower bound and 6GDR/√n against n, on a real stream.

Usage: python examples/risk_plot.py [FILE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from river import datasets

import streamlearn as sl

model = sl.LinearClassifier(radius=3.0)
moments = set(np.geomspace(10, datasets.Shuttle().n_samples, 150).astype(int))
reports = []
for x, y in datasets.Shuttle():
    model.learn_one(x, y)
    if model.n_learned in moments:
        reports.append(model.risk)
print(model.risk)

n, risk, lower, gap, bound = np.array(
    [(r.n, r.online_risk, r.lower_bound, r.gap, r.bound) for r in reports]
).T
figure = Figure(figsize=(10, 3.8), layout="constrained")
left, right = figure.subplots(1, 2)
left.semilogx(n, risk, label="online risk")
left.semilogx(n, lower, label="certified lower bound")
left.fill_between(n, lower, risk, alpha=0.15)
left.set(title="No predictor in the ball beats the lower line", ylabel="logistic loss")
right.loglog(n, bound, "C3--", label="6GDR/√n")
right.loglog(n, gap, label="online risk − lower bound")
right.set(title="The gap stays under its guarantee")
for axes in (left, right):
    axes.set_xlabel("rows of the Shuttle stream, n")
    axes.grid(alpha=0.3)
    axes.legend()
path = sys.argv[1] if len(sys.argv) > 1 else "risk.png"
figure.savefig(path, dpi=100)
print("Wrote", path)
