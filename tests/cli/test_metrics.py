import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn import metrics as reference

from streamlearn._runs.metrics import MOST_CONFUSED, ClassMetrics, ValueMetrics
from streamlearn._runs.serving import Answers
from streamlearn._scoring import log_loss, total_log_loss


def feed(metrics, labels, answers, weights, rows=slice(None), pieces=7):
    for piece in np.array_split(np.arange(len(labels))[rows], pieces):
        metrics.update(pa.array(labels[piece]), answers.select(piece), weights[piece])
    return metrics


def choices(classes, shift=0.0, n=20_000):
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(n, len(classes)))
    scores[:, -1] += shift
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    labels = np.array(classes)[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return labels, Answers(chances.argmax(axis=1), classes, chances), rng.uniform(0.5, 2, n)


@pytest.mark.parametrize(
    ("classes", "shift", "asked", "positive"),
    [
        ([0, 1], 3, None, 1),
        (["no", "yes"], 3, None, "yes"),
        (["fine", "fraud"], -8, None, "fraud"),
        (["ham", "spam"], -2, "HAM", "ham"),
        ([-1, 1], 0, "+1", 1),
        (["a", "b", "c"], 0, "b", "b"),
    ],
)
def test_class_scores_match_scikit_learn(classes, shift, asked, positive):
    labels, answers, w = choices(classes, shift)
    scores = feed(ClassMetrics(asked), labels, answers, w).scores()
    found, ranked = (
        scores["metrics"],
        (labels == positive, answers.probabilities[:, classes.index(positive)]),
    )
    assert found["positive"] == positive
    assert found["roc_auc"] == pytest.approx(
        reference.roc_auc_score(*ranked, sample_weight=w), abs=1e-4
    )
    assert found["pr_auc"] == pytest.approx(
        reference.average_precision_score(*ranked, sample_weight=w), abs=1e-3
    )
    assert found["log_loss"] == pytest.approx(
        reference.log_loss(labels, answers.probabilities, sample_weight=w)
    )
    is_wrong = np.array(classes)[answers.predictions] != labels
    assert scores["error"] == pytest.approx(np.average(is_wrong, weights=w))
    assert scores["baseline"]["error"] == pytest.approx(
        min(np.average(labels != c, weights=w) for c in classes)
    )


@pytest.mark.parametrize("n", [0, 5, 16, 1003])
def test_rows_without_weights_lose_nothing_by_sharing_a_logarithm(n):
    for chances in np.random.default_rng(0).random(n), np.zeros(n):
        assert total_log_loss(chances, np.ones(n)) == pytest.approx(log_loss(chances).sum(), 1e-13)


def test_the_row_that_brings_a_class_is_an_error_without_a_log_loss():
    chances = np.array([[1, 0], [expit(1), expit(-1)]])
    answers = Answers(np.array([0, 0]), ["a", "b"], chances)
    scores = feed(ClassMetrics(), np.array(["b", "a"]), answers, np.ones(2), pieces=1).scores()
    assert scores["error"] == pytest.approx(1 / 2)
    assert scores["metrics"]["log_loss"] == pytest.approx(-np.log(expit(1)))


@pytest.mark.parametrize(
    ("n_classes", "positive"), [(2, None), (5, "3"), (MOST_CONFUSED + 9, None)]
)
def test_merged_shards_score_as_one_pass(n_classes, positive):
    labels, answers, w = stream = choices(list(range(n_classes)), n=5000)
    whole = feed(ClassMetrics(positive), *stream)
    cut = int(np.argmax(labels[100:] != labels[0])) + 100  # so that classes come in another order
    merged = ClassMetrics(positive)
    for rows in slice(cut), slice(cut, None):
        merged.merge(feed(ClassMetrics(positive), *stream, rows))
    assert merged.scores()["metrics"] == pytest.approx(whole.scores()["metrics"], abs=1e-6)
    assert merged.confusion.sum() == pytest.approx(w.sum())
    if n_classes <= MOST_CONFUSED:
        expected = reference.confusion_matrix(
            labels, answers.predictions, labels=merged.classes, sample_weight=w
        )
        assert merged.confusion[:n_classes, :n_classes] == pytest.approx(expected)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_value_scores_match_scikit_learn_and_merge(offset):
    rng = np.random.default_rng(0)
    y, w = offset + rng.normal(size=500), rng.uniform(0.5, 2, 500)
    z = y + rng.normal(size=500) / 2
    stream = y, Answers(z, [], np.zeros((500, 0))), w
    scores = feed(ValueMetrics(), *stream).scores()
    assert scores["error"] == pytest.approx(
        reference.root_mean_squared_error(y, z, sample_weight=w)
    )
    expected = {
        "mae": reference.mean_absolute_error(y, z, sample_weight=w),
        "r2": reference.r2_score(y, z, sample_weight=w),
    }
    assert scores["metrics"] == pytest.approx(expected)
    means = [z[0]] + [np.average(y[:i], weights=w[:i]) for i in range(1, 500)]
    assert scores["baseline"]["error"] == pytest.approx(
        reference.root_mean_squared_error(y, means, sample_weight=w)
    )
    merged = feed(ValueMetrics(), *stream, slice(100))
    merged.merge(feed(ValueMetrics(), *stream, slice(100, None)))
    assert merged.scores()["metrics"] == pytest.approx(expected)
