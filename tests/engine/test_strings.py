"""Free text, codes, and the warnings about strings that are likely meant as something else."""

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamlearn as sl
from streamlearn import batch
from streamlearn._encoding.words import word_count_column, word_counts

pytestmark = pytest.mark.filterwarnings("error")

REVIEWS = ["Great, GREAT film!", "a dull film", None, "great fun", "dull… so dull"] * 8
LIKED = [True, False, False, True, False] * 8


def test_words_are_counted_in_lower_case():
    counts = word_counts("r", "Été, E\u0301TE\u0301! ΟΔΟΣ l'eau_2")
    assert counts == {"r:été": 2, "r:οδοσ": 1, "r:l": 1, "r:eau_2": 1}


@given(st.lists(st.none() | st.text(max_size=12), max_size=5))
def test_a_column_of_texts_is_counted_as_each_is(texts):
    found = word_count_column("r", texts).to_pylist()
    assert found == [list(word_counts("r", text or "").items()) for text in texts]


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.AutoClassifier, sl.NeuralClassifier])
def test_text_is_its_word_counts(cls, tmp_path):
    counted, looped, framed = cls(), cls(text=("r",)), cls(text=["r"])
    for review, liked in zip(REVIEWS, LIKED, strict=True):
        counted.learn_one(word_counts("r", review or ""), liked)
        looped.learn_one({"r": review}, liked)
    framed.learn_many(pd.DataFrame({"r": REVIEWS}), LIKED)
    framed.save(tmp_path / "m")
    expected = counted.predict_proba_one({"r:so": 1, "r:great": 1, "r:new": 1})[True]
    for model in looped, sl.load(tmp_path / "m"):
        found = model.predict_proba_many(pa.table({"r": ["So great, new"]}))[0, 1]
        assert found == pytest.approx(expected, abs=1e-4)
        assert model.predict_proba_one({"r": "So great, new"})[True] == pytest.approx(found, 1e-4)


def test_batch_models_take_text(tmp_path):
    model = batch.ERMClassifier(text=["r"], l2=0.01).fit(pd.DataFrame({"r": REVIEWS}), LIKED)
    model.save(tmp_path / "m")
    found = sl.load(tmp_path / "m").predict([{"r": "GREAT fun film"}, {"r": "so dull"}])
    assert found.tolist() == [True, False]


def test_text_must_be_a_list_of_other_names():
    with pytest.raises(ValueError, match="text must be a list of feature names"):
        sl.LinearClassifier(text="review")
    with pytest.raises(ValueError, match="'a' cannot be in both"):
        sl.LinearClassifier(text=["a"], categorical=["a"])


@pytest.mark.parametrize("spell", [int, str])
def test_a_code_is_one_category_as_a_number_or_a_string(spell):
    model = sl.LinearRegressor(categorical=["ad"])
    model.learn_many([{"ad": spell(7)}, {"ad": 7}, {"ad": "7"}, {"ad": 8}], [1, 1, 1, 0])
    assert list(model.weights) == [("ad", spell(7)), ("ad", 8)]
    assert model.predict_one({"ad": 7}) == model.predict_one({"ad": "7"})


def teach(model, values, is_batch):
    rows, targets = [{"a": value} for value in values], list(range(len(values)))
    if is_batch:
        model.learn_many(pd.DataFrame(rows), targets)
    else:
        for x, y in zip(rows, targets, strict=True):
            model.learn_one(x, y)


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize("cls", [sl.LinearRegressor, sl.AutoRegressor])
@pytest.mark.parametrize(
    ("pattern", "cure"),
    [
        ("0.3{}842", r"float\(\)"),
        ("19{:02}-05-17", "datetimes"),
        ("we sold {} of them today", r"text=\['a'\]"),
    ],
)
def test_one_warning_names_the_feature_and_the_cure(cls, is_batch, pattern, cure):
    values = [pattern.format(i) for i in range(90)]
    with pytest.warns(RuntimeWarning, match=f"feature 'a' .*{cure}") as caught:
        teach(cls(), values, is_batch)
    assert [warning.filename for warning in caught] == [__file__]
    teach(cls(categorical=["a"]), values, is_batch)


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        [str(48213 + i) for i in range(200)],
        ["3.11", "3.12", "3.13"] * 20,
        ["some college but no degree", "less than one year of school", "other"] * 20,
        [1.5, "unknown", 2.5] * 20,
    ],
)
def test_ordinary_categories_get_no_warning(values, is_batch):
    model = sl.LinearRegressor()
    teach(model, values, is_batch)
    assert model.n_learned == len(values)


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(
    ("learned", "served", "message"),
    [
        ({"area": 80.0}, {"area": "90"}, "'area' was learned as a number"),
        ({"area": "80"}, {"area": 90}, "'area' was learned as strings"),
        ({"note:free": 1}, {"note": "free"}, "'note' was learned as word counts"),
    ],
)
def test_serving_another_type_warns_once(learned, served, message, is_batch):
    model = sl.LinearRegressor()
    model.learn_one(learned | {"b": 1}, 1.0)
    predict = (lambda x: model.predict_many([x])[0]) if is_batch else model.predict_one
    with pytest.warns(RuntimeWarning, match=message):
        first = predict(served | {"b": 1})
    assert first == predict(served | {"b": 1}) == predict({"b": 1})


@pytest.mark.parametrize("labels", [(1, "1"), ("1", 1.0), (True, "True"), ("2.5", 2.5)])
def test_labels_that_differ_only_in_type_get_a_warning(labels):
    message = "the labels {!r} and {!r} are different classes".format(*labels)
    with pytest.warns(RuntimeWarning, match=message):
        sl.LinearClassifier().learn_many([{"a": 1}] * 3, [labels[0], "b", labels[1]])
    model = sl.LinearClassifier()
    model.learn_one({"a": 1}, labels[0])
    with pytest.warns(RuntimeWarning, match=message):
        model.learn_one({"a": 1}, labels[1])
    assert len(model.classes) == 2
