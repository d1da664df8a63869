"""Small versions of the studies in benchmarks/rates. The other files here cover the rest."""

import shutil

import numpy as np
import pytest

from benchmarks.rates import __main__ as command
from benchmarks.rates import studies
from benchmarks.rates.curves import Curve, Panel

pytestmark = pytest.mark.slow

SMALL = {"sizes": (128, 512, 2048), "n_seeds": 3}


def test_one_pass_and_erm_stay_under_one_bound_in_any_dimension():
    for panel in studies.one_pass(**SMALL, dims=(10, 1000)):
        sgd, erm = panel.curves
        assert (np.maximum(sgd.mean, erm.mean) < panel.bound[1]).all()
        assert sgd.mean[-1] < min(4 * erm.mean[-1], sgd.mean[0] / 2)


@pytest.mark.parametrize(
    ("study", "setting"), [(studies.sobolev, {"orders": (2,)}), (studies.abel, {"dims": (3,)})]
)
def test_kernels_meet_their_rates_and_learn_smoother_targets_faster(study, setting):
    (panel,) = study(**SMALL, **setting)
    slopes = [panel.slope(curve)[0] for curve in panel.curves]
    assert all(slope < curve.theory for slope, curve in zip(slopes, panel.curves, strict=True))
    assert slopes[0] > slopes[1] > slopes[2]


def test_early_stopping_comes_close_to_the_ball():
    (panel,) = studies.early_stopping(**SMALL, dims=(100,))
    ball, *stopped = panel.curves
    for curve in stopped:
        assert curve.mean[-1] < min(3 * ball.mean[-1], curve.mean[0] / 2)


@pytest.mark.parametrize("study", [studies.network, studies.l1_ball])
def test_the_adaptive_learner_pulls_ahead_as_d_grows(study):
    by_d, _ = study(sizes=(1500, 2000), n_seeds=2, dims=(10, 100))
    lead = by_d.curves[1].mean / by_d.curves[0].mean
    assert lead[-1] > 2
    assert by_d.curves[1].mean[-1] > 2 * by_d.curves[1].mean[0]


def test_the_command_writes_a_plot_and_a_table(tmp_path, monkeypatch):
    sizes = np.array([10, 100, 1000])
    curve = Curve("root", np.outer([1, 3], sizes**-0.5), theory=-1)
    monkeypatch.setitem(studies.STUDIES, "abel", lambda: [Panel("toy", sizes, [curve])])
    shutil.copy(command.DOCS / "rates.md", tmp_path)
    (tmp_path / "images").mkdir()
    monkeypatch.setattr(command, "DOCS", tmp_path)
    monkeypatch.setattr("sys.argv", ["rates", "abel"])
    command.main()
    page = (tmp_path / "rates.md").read_text("utf-8")
    assert "| toy | root | n | −0.50 ± 0.00 **slower** | −1.00 | 0.063 |\n<!-- end of abel" in page
    assert (tmp_path / "images" / "rates-abel.png").read_bytes().startswith(b"\x89PNG")
