import pytest

from streamlearn._sources import InputError, Reader, read


@pytest.mark.parametrize(
    ("line", "x"),
    [
        ("1 |n :0.3 a :0.1 |m:2 :4", {"n^": 0.3, "n^a": 1, "n^:1": 0.1, "m^": 8}),
        ("1 | :2 :3 1:4 :5", {"": 2, ":1": 3, "1": 4, ":2": 5}),
        ("1 | a:NA b:? c:null d:None e:- f:2", {"f": 2}),
        ("1 |n :? :3", {"n^:1": 3}),
        ("1 | color:red", {"color=red": 1}),
        (
            "1 |car:0.5 color:red size:-.5 kind:info",
            {"car^color=red": 0.5, "car^size": -0.25, "car^kind=info": 0.5},
        ),
        ("1 1.0 0.5 'tag|f x", {"f^x": 1}),
        ("1 1e-2 -3 tag|f x", {"f^x": 1}),
        ("1 '10:30,a |f x", {"f^x": 1}),
    ],
)
def test_plain_examples(write, line, x):
    assert list(read(write(f"{line}\n", "data"))) == [(x, 1)]


def test_a_base_is_noted_once_wherever_it_comes(write, small_blocks):
    reader = Reader(write("1 |f x\n" * 30 + "0 2 0.5 |f x\n" * 30, "data"))
    assert sum(batch.weights.sum() for batch in reader.batches()) == 90
    (note,) = reader.notes
    assert "base" in note


@pytest.mark.parametrize("name", ["data", "data.vw"])
@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("1:0.5 2:1.0 | a b\n2:0 'tag|f a\n", "cost-sensitive"),
        ("1:2:0.4 | a c\n", "contextual bandit"),
        ("ca 185.1:0.65:6.2e-05 | a\n", "contextual bandit"),
        ("shared | s\n0:1:0.5 | a\n| b\n| c\n\n", "multi-line"),
        ("ccb shared | s\nccb action | a\nccb slot 0:1:0.5 | b\n", "multi-line"),
        ("1,3 | a b\n2,4 | a\n", "multi-label"),
    ],
)
def test_other_tasks_are_refused_by_name(write, name, text, task):
    with pytest.raises(InputError, match=f"holds {task} examples"):
        read(write(text, name))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1:0.5 | a", "cost-sensitive"),
        ("1 1 x | a", "'base'"),
        ("1 | a:", "not a finite number"),
        ("1 | a:-inf", "not a finite number"),
        ("1 |n:big a", "not a finite number"),
    ],
)
def test_a_malformed_row_is_named(write, line, message):
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        list(read(write(f"0 | a\n1 | a\n{line}\n", "data")))
