"""A linear model and kernel models, learned together and weighted by their recent losses."""

import math
from typing import Any

import numpy as np

from .compiler import compiled, inlined
from .example import Example
from .expansion import KernelMachine
from .head import Head, Linear
from .sgd import Sgd
from .struct import F64, Struct
from .thinning import thin

MEMORY = 0.999


class Mixture(Struct):
    """Exponential weights on the members' discounted test-then-train losses.

    Losses are measured against the blend's and in units of their own spread, so the weights
    depend neither on the scale of the loss nor on how hard the stream is.
    """

    regrets: F64
    spread2: float
    shares: F64

    _served: F64
    _served_loss: float
    _gradient: F64

    @compiled
    def combine(self, members: Any) -> None:
        for k in range(len(self._served)):
            total = 0.0
            for m in range(len(members)):
                total += self.shares[m] * members[m]._served[k]
            self._served[k] = total

    @compiled
    def learn(self, example: Example, members: Any) -> None:
        loss = members[0].loss.evaluate(example.label, example.target, self._served, self._gradient)
        self._served_loss = loss
        self.spread2 = MEMORY * self.spread2 + 1e-300
        least = math.inf
        for m in range(len(members)):
            regret = example.weight * (members[m]._served_loss - loss)
            self.spread2 += regret * regret / len(members)
            self.regrets[m] = MEMORY * self.regrets[m] + regret
            least = min(least, self.regrets[m])
        total = 0.0
        for m in range(len(members)):
            self.shares[m] = math.exp((least - self.regrets[m]) / math.sqrt(self.spread2))
            total += self.shares[m]
        for m in range(len(members)):
            self.shares[m] /= total


class Blend(Head):
    linear: Linear
    machine: KernelMachine
    max_points: int
    mixture: Mixture

    _members: list[Sgd]

    def __init__(self, linear: Linear, machine: KernelMachine, max_points: int) -> None:
        n_members = 1 + len(machine.expansions)
        mixture = Mixture(regrets=np.zeros(n_members), shares=np.full(n_members, 1 / n_members))
        super().__init__(linear=linear, machine=machine, max_points=max_points, mixture=mixture)

    def rebuild(self) -> None:
        self._members = [space.sgd for space in self.spaces()]
        self.mixture._served, self.mixture._gradient = np.zeros((2, self._members[0].n_scores))

    def spaces(self) -> list[Any]:
        return [self.linear.weights, *self.machine.expansions]

    def space(self) -> Any:
        return self.spaces()[int(np.argmax(self.mixture.shares))]

    def resize(self, n_coordinates: int) -> None:
        self.linear.resize(n_coordinates)
        self.machine.resize(n_coordinates)

    def add_score(self) -> None:
        self.linear.add_score()
        self.machine.add_score()
        self.rebuild()

    def make_room(self, example: Example) -> None:
        if self.machine.points.size == self.max_points:
            thin(self.machine, example)
        else:
            self.machine.reserve(example, min(self.max_points, self.machine.next_capacity()))

    @inlined
    def output(self) -> Mixture:
        return self.mixture

    @inlined
    def has_room(self, example: Example) -> bool:
        return self.machine.has_room(example)

    @inlined
    def look_ahead(self, block: Any) -> None:
        self.machine.look_ahead(block)

    @compiled
    def evaluate(self, example: Example) -> None:
        self.linear.evaluate(example)
        self.machine.evaluate(example)
        self.mixture.combine(self._members)

    @compiled
    def learn(self, example: Example) -> None:
        self.linear.learn(example)
        self.machine.learn(example)
        self.mixture.learn(example, self._members)
