"""A batch is learned and predicted in pieces, to bound the memory of its probabilities."""

import pytest

from streamlearn._runs import serving

from . import data


@pytest.fixture
def cut_small(monkeypatch):
    """Allows 320 probabilities at once. The list that it returns gets each piece's length."""

    def cut():
        sizes, parts = [], serving.parts

        def spy(*arguments):
            for part in parts(*arguments):
                sizes.append(len(part))
                yield part

        monkeypatch.setattr(serving, "MOST_PROBABILITIES", 320)
        monkeypatch.setattr(serving, "parts", spy)
        return sizes

    return cut


def test_pieces_change_no_result(train, cli, cut_small):
    data.write("d.csv", data.rows(400, third_class_from=0))
    summary = train("d.csv --save m --predictions whole.csv")
    predicted = cli("predict m d.csv").out
    sizes = cut_small()
    data.assert_same_results(train("d.csv --predictions cut.csv"), summary)
    assert data.read("cut.csv") == data.read("whole.csv")
    assert cli("predict m d.csv").out == predicted
    assert (sum(sizes), max(sizes)) == (2 * 400, 320 // 3)


def test_only_a_batch_with_new_classes_leaves_room_for_many(train, cut_small):
    data.write("two.csv", data.rows(200))
    data.write("three.csv", data.rows(200, third_class_from=0))
    sizes = cut_small()
    train("two.csv --save m")
    train("two.csv three.csv --from m")
    assert sizes == [*[10] * 20, 160, 40, *[10] * 20]
