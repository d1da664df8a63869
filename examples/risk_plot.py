"""Plot the certificates of projected SGD and of kernel SGD, on a real stream.

Usage: python examples/risk_plot.py [FILE.png]
"""

import sys

from matplotlib.figure import Figure
from river import datasets

import streamlearn as sl

models = {
    "Projected SGD, D = 3": sl.LinearClassifier(radius=3),
    "Kernel SGD, D = 10": sl.KernelClassifier(radius=10),
}
figure = Figure(figsize=(10, 3.8), layout="constrained")
for (title, model), axes in zip(models.items(), figure.subplots(1, 2, sharey=True), strict=True):
    for x, y in datasets.Bananas():
        model.learn_one(x, y)
    print(model.risk)
    model.plot_risk(axes).set(title=title, xlabel="rows of the Bananas stream", ylim=(0.01, 20))
figure.axes[0].legend(loc="lower left", frameon=False)
figure.axes[1].get_legend().remove()
path = sys.argv[1] if len(sys.argv) > 1 else "risk.png"
figure.savefig(path, dpi=100)
print("Wrote", path)
