"""The recipes of CONTRIBUTING.md, followed on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]

USE = """
import numpy as np, pytest, streamlearn as sl

X = np.random.default_rng(0).normal(size=(80, 2))
model = sl.LinearRegressor(loss="pseudo_huber", radius=2.0)
model.learn_many(X, X[:, 0])
assert model.weights[0] > 0.5
assert model.risk.G == 1 and model.risk.guaranteed and 0 < model.risk.gap < model.risk.bound
assert sl.batch.ERMRegressor(loss="pseudo_huber").fit(X, X[:, 0]).weights_[0] > 0.99

auto = sl.AutoRegressor()
auto.learn_many(X[:20], np.linalg.norm(X[:20], axis=1))
assert auto.members[4].name == "bumps" and auto.members[4].risk.n == 20
for own in model, auto:
    own.save("model.sl")
    assert sl.load("model.sl").predict_one({0: 1.0}) == own.predict_one({0: 1.0})
with pytest.raises(TypeError, match="bumps features cannot be merged"):
    sl.merge([auto, auto])
"""


def patched(text, lines):
    """Each + line replaces the − line before it, or goes before the line that follows it."""
    for first, second in zip(lines[::2], lines[1::2], strict=True):
        old, new = first[1:], second[1:]
        if first[0] == "+":
            old, new = new, f"{old}\n{new}"
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def test_a_new_loss_and_a_new_feature_map_work_everywhere(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "streamlearn", tmp_path / "streamlearn", ignore=ignore)
    page = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    blocks = re.findall(r"```(python|diff)\n# (\S+)\n(.*?)```", page, re.DOTALL)
    assert len(blocks) == 4
    for language, name, text in blocks:
        path = tmp_path / name
        if language == "diff":
            text = patched(path.read_text("utf-8"), text.splitlines())
        path.write_text(text, "utf-8")
    environment = {"NUMBA_DISABLE_JIT": "1"} | os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=environment, check=True)
