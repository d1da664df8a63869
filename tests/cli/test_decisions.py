"""`--cost`, `--explain` and the Poisson loss, from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamlearn as sl


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"amount": rng.normal(size=1500), "=noise": rng.normal(size=1500)})
    table["country"] = rng.choice(["fr", "xx"], 1500, p=[0.8, 0.2])
    risk = 2 * table["amount"] + 3 * (table["country"] == "xx") + rng.logistic(size=1500)
    table["y"] = np.where(risk > 4, "fraud", "ok")
    table.to_csv("d.csv", index=False)
    return table


@pytest.fixture
def predict(cli):
    def run(flags="", *more):
        outcome = cli(f"predict m d.csv --output p.csv {flags}", *more)
        assert outcome.status == 0, outcome.err
        return pd.read_csv("p.csv")

    return run


def test_a_cost_is_saved_by_train_and_replaced_by_predict(train, predict, orders):
    plain = train("d.csv")
    results = train("d.csv --cost Fraud=9 --save m")
    assert results["metrics"]["log_loss"] == plain["metrics"]["log_loss"]
    assert results["error"] > plain["error"]
    assert sl.load("m").costs == {"fraud": 9}
    for flags, threshold in [("", 0.1), ("--cost fraud=1", 0.5), ("--cost ok=4", 0.8)]:
        table = predict(flags)
        assert table["prediction"].eq("fraud").equals(table["p_fraud"] > threshold)


def test_the_summary_gives_what_the_costs_bought(cli, train, orders):
    metrics = train("d.csv --cost fraud=9 --predictions p.csv")["metrics"]
    is_flagged, is_fraud = (
        c[1:] == "fraud" for c in (pd.read_csv("p.csv")["prediction"], orders["y"])
    )
    expected = {"fraud": 9}, is_flagged[is_fraud].mean(), is_fraud[is_flagged].mean()
    assert (metrics["costs"], metrics["recall"], metrics["precision"]) == expected
    assert (
        f"{metrics['recall']:.2%}  of the rows of 'fraud'"
        in cli("train d.csv --model linear --cost fraud=9").out
    )


def test_a_checkpoint_keeps_its_costs(train, refused, orders):
    first = train("d.csv --cost fraud=9 --checkpoint c")
    assert train("d.csv --checkpoint c") == train("d.csv --cost fraud=9 --checkpoint c") == first
    assert "c has other costs" in refused("train d.csv --cost fraud=2 --checkpoint c")


@pytest.mark.parametrize("flags", ["--loss poisson", "--loss quantile", "--interval 0.9"])
def test_small_counts_are_no_classes_under_a_regressions_flags(train, flags):
    Path("d.csv").write_text("a,y\n" + "".join(f"{i % 5},{i % 3}\n" for i in range(100)))
    assert (train("d.csv")["task"], train(f"d.csv {flags}")["task"]) == (
        "classification",
        "regression",
    )


@pytest.mark.parametrize(("labels", "typed"), [((0, 1), "1.0"), ((False, True), "TRUE")])
def test_a_cost_may_be_for_a_class_that_comes_late(train, labels, typed):
    rows = "".join(f"{i % 7},{labels[i > 1200 and i % 7 == 0]}\n" for i in range(1500))
    Path("d.csv").write_text("a,y\n" + rows)
    train(f"d.csv --cost {typed}=5 --save m")
    assert list(map(repr, sl.load("m").costs)) == [repr(labels[1])]


def test_costs_that_cannot_apply_are_refused(train, refused, orders):
    assert "LABEL=N" in refused("train d.csv --cost fraud")
    assert "above 0" in refused("train d.csv --cost fraud=0")
    assert "--cost is for classification" in refused("train d.csv --target amount --cost a=2")
    assert "--cost frod is not a label" in refused(
        "train d.csv --model linear --cost frod=2 --save m"
    )
    assert sl.load("m").n_learned == 1500
    assert "--cost frod is not a label; they are fraud, ok" in refused(
        "predict m d.csv --cost frod=2"
    )


@pytest.mark.parametrize("family", ["linear", "auto"])
def test_reasons_are_the_largest_shares_in_favour_of_the_prediction(train, predict, orders, family):
    train(f"d.csv --model {family} --save m")
    orders = orders.sort_values("amount", ascending=False)[::30]
    orders.to_csv("d.csv", index=False)
    table, model = predict("--explain 4"), sl.load("m")
    assert list(table)[:5] == ["row", "prediction", "reason_1", "share_1", "reason_2"]
    assert list(table)[-3:] == ["share_4", "p_fraud", "p_ok"]
    assert table[["reason_4", "share_4"]].isna().all(axis=None)
    assert set(table["prediction"]) == {"fraud", "ok"}
    for row, x in zip(table.itertuples(), orders.drop(columns="y").to_dict("records"), strict=True):
        shares, sign = model.explain_one(x), 1 if row.prediction == "ok" else -1
        names = sorted(x, key=lambda name: -abs(shares[name]))
        assert [row.reason_1, row.reason_2, row.reason_3] == [n.replace("=", "'=") for n in names]
        assert row.share_1 == pytest.approx(sign * shares[names[0]])


def test_reasons_among_several_classes_are_words(train, predict):
    words = {"a": "apple", "b": "bean", "c": "cod"}
    rows = (f"{words[y]} and w{i % 11},{y}\n" for i, y in enumerate("abc" * 200))
    Path("d.csv").write_text("note,y\n" + "".join(rows))
    train("d.csv --kind note=text --save m")
    table = predict("--explain 1")
    assert table["reason_1"].equals("note:" + table["prediction"].map(words))
    assert table["share_1"].min() > 1


def test_counts_have_positive_predictions_limits_and_reasons(train, predict):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x))}).to_csv("d.csv", index=False)
    results = train(
        "d.csv --task regression --loss poisson --interval 0.9 --save m --predictions t.csv"
    )
    assert results["metrics"]["coverage"] == pytest.approx(0.9, abs=0.02)
    for table in pd.read_csv("t.csv"), predict("--explain 1"):
        assert table["prediction"].min() > 0
        assert table["lower"].min() == 0
    assert list(table) == ["row", "prediction", "lower", "upper", "reason_1", "share_1"]
    np.testing.assert_allclose(table["share_1"], x, atol=0.3)
