from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl

CROSSES = [("user", "item"), ("note", "size")]
FLAGS = "shop.csv --kind note=text --cross user,item --cross note,size"


@pytest.fixture(autouse=True)
def _shop(_in_empty_folder):
    rng = np.random.default_rng(0)
    lines = [
        f"{['Ann', 'Bo'][u]},{['ink', 'pen'][i]},{['a bad one', 'good'][n]},{rng.random()},{u == i}"
        for u, i, n in rng.integers(2, size=(300, 3))
    ]
    Path("shop.csv").write_text("\n".join(["user,item,note,size,bought", *lines]))


def test_the_command_learns_what_python_does(train, cli):
    assert train(f"{FLAGS} --save command.sl")["error"] < 0.1
    command, python = sl.load("command.sl"), sl.LinearClassifier(crosses=CROSSES)
    for x, y in sl.read("shop.csv", kinds={"note": "text"}):
        python.learn_one(x, y)
    assert command.weights == pytest.approx(python.weights)
    raw = {"User": " ann", "item": "PEN", "note": "Good!", "size": "0.5"}
    plain = {"user": "Ann", "item": "pen", "note:good": 1, "size": 0.5}
    assert command.predict_proba_one(raw) == pytest.approx(python.predict_proba_one(plain))

    python.save("python.sl")
    ours, theirs = (cli(f"predict {name}.sl shop.csv") for name in ("command", "python"))
    chances = [np.loadtxt(own.out.split()[1:], delimiter=",", usecols=3) for own in (ours, theirs)]
    assert chances[0] == pytest.approx(chances[1])
    assert "lacks" not in theirs.err
    assert train(f"{FLAGS} --from command.sl")["error"] == 0


def test_a_side_may_be_a_namespace(train):
    lines = [f"{1 if i % 2 == i // 2 % 2 else -1} |u u{i % 2} |i i{i // 2 % 2}" for i in range(300)]
    Path("shop.vw").write_text("\n".join(lines))
    assert train("shop.vw --cross u,i")["error"] < 0.1


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("train --model linear --cross user", "two or more names"),
        ("train --model linear --cross user,itme", "no column 'itme'; there are user, item"),
        ("train --model linear --cross user,bought", "'bought' is of the kind target"),
        ("train --cross user,item", "--cross needs --model linear"),
        ("tune --cross user,itme", "no column 'itme'"),
        ("tune --grid crosses=user,item", "must be like radius=1,3,10"),
    ],
)
def test_mistakes_are_named(refused, command, reason):
    assert reason in refused(command, "shop.csv")
