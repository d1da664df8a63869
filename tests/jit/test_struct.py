"""A struct's memory, as Python manages it."""

import copy
import pickle
import weakref

import numpy as np
import pytest

from streamlearn._jit.arrays import F64
from streamlearn._jit.compiler import compiled
from streamlearn._jit.struct import Declaration, Struct


class Leaf(Struct):
    count: int = 3
    rate: float = Declaration(0.5)
    values: F64


class OtherLeaf(Leaf):
    count: int = 4


class Tree(Struct):
    first: Leaf
    rest: list[Leaf]


def test_fields_start_at_their_defaults():
    leaf = OtherLeaf()
    assert (Leaf().count, leaf.count, leaf.rate, leaf.values.shape) == (3, 4, 0.5, (0,))


def test_a_copy_has_its_own_scalars_and_shares_arrays():
    leaf = Leaf(values=np.ones(2))
    twin = copy.copy(leaf)
    twin.count += 1
    assert (leaf.count, twin.count, twin.values is leaf.values) == (3, 4, True)


def test_a_part_lives_as_long_as_compiled_code_can_reach_it():
    tree = Tree(rest=[Leaf()])
    leaf = weakref.ref(tree.rest.pop())
    assert leaf() is not None
    tree.rest = []
    assert leaf() is None


def test_a_part_keeps_its_class_once_code_may_depend_on_it():
    tree = Tree(first=Leaf(), rest=[Leaf()])
    tree.first = OtherLeaf()
    assert "OtherLeaf" in tree.numba_type.name
    tree.first = OtherLeaf()
    with pytest.raises(TypeError, match="first must stay"):
        tree.first = Leaf()


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: Leaf(cuont=1), AttributeError, "no attribute 'cuont'"),
        (lambda: Leaf(values=np.ones((2, 2))), ValueError, "values must have 1 dim"),
        (lambda: Tree(rest=[Leaf()]).numba_type, TypeError, "Tree.first must be set"),
        (lambda: Tree(first=Leaf(), rest=[Leaf(), OtherLeaf()]).numba_type, TypeError, "one type"),
        (lambda: pickle.dumps(Leaf()), TypeError, "cannot be pickled"),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_a_field_cannot_hide_the_address():
    with pytest.raises(TypeError, match="called address"):

        class Letter(Struct):
            address: int


def test_a_class_that_is_defined_again_gets_its_own_code():
    for kind, value in (int, 3), (float, 0.5):

        class Cell(Struct):
            content: kind

            @compiled
            def read(self):
                return self.content

        assert Cell(content=value).read() == value
