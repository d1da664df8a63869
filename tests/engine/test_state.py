"""What follows from the declarations of saved fields."""

import types

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core.state import Merge, State, saved, scratch
from streamlearn._jit import cpython
from streamlearn._jit.arrays import F64
from streamlearn._merging.scalars import merge_fields
from streamlearn._storage import registry, structs

from .support import every_family, flatten, loop, make, messy_stream, state


class Renamed(State, saved_as="a test's mean"):
    count: int = saved(most="rows", merge=Merge.COUNT, name="n")
    totals: F64 = saved(shape=("scores",), merge=Merge.MEAN)
    latest: F64 = scratch()


class WithoutRule(Renamed, saved_as="a test's mean without a rule"):
    n_mistakes: int = saved()


PARTS = [types.SimpleNamespace(share=0.25, copies=1), types.SimpleNamespace(share=0.75, copies=1)]


def test_a_file_knows_neither_a_class_nor_a_renamed_field_by_its_python_name():
    tree = structs.to_tree(Renamed(count=3, totals=[1.0], latest=[2.0]))
    assert flatten(tree) == flatten({"part": "a test's mean", "n": 3, "totals": np.ones(1)})
    assert structs.from_tree(tree, Renamed, {"rows": 3, "scores": 1}).count == 3


def test_a_field_must_say_whether_it_is_saved():
    with pytest.raises(TypeError, match=r"Forgetful\.total must be declared as saved or scratch"):

        class Forgetful(State):
            total: float


def test_fields_merge_by_their_rules_and_one_without_a_rule_is_not_reset():
    def merged(cls):
        own = [cls(count=1, totals=[4.0]), cls(count=2, totals=[8.0])]
        merge_fields(PARTS, own, result := cls())
        return result.count, result.totals.tolist()

    assert merged(Renamed) == (3, [7.0])
    with pytest.raises(TypeError, match=r"WithoutRule\.n_mistakes has no rule for merging"):
        merged(WithoutRule)


def test_every_public_model_and_kernel_has_a_name_in_files():
    public = [getattr(m, name) for m in (sl, sl.batch, sl.kernels) for name in m.__all__]
    classes = [cls for cls in public if isinstance(cls, type)]
    savable = [cls for cls in classes if hasattr(cls, "_restore") or hasattr(cls, "_gram")]
    assert len(savable) > 20
    assert [registry.class_named(registry.name_of(cls)) for cls in savable] == savable


@every_family
def test_dicts_are_read_the_plain_way_where_objects_cannot_be_read(family, monkeypatch):
    rows, y = messy_stream(100, "Regressor")
    expected = loop(fast := make(family, "Regressor"), rows, y)
    assert fast._engine.assembly.loop.reader.is_open
    monkeypatch.setattr(cpython, "IS_READABLE", False)
    plain = make(family, "Regressor")
    assert loop(plain, rows, y) == pytest.approx(expected)
    assert not plain._engine.assembly.loop.reader.is_open
    assert state(plain) == state(fast)
