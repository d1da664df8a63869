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


class Mixture(Struct):
    """Exponential weights on the members' discounted test-then-train losses."""

    memory: float = 0.999
    rate: float = 1.0
    mode: int
    losses: F64
    spread2: float
    shares: F64

    _served: F64
    _served_loss: float


class Blend(Head):
    linear: Linear
    machine: KernelMachine
    max_points: int
    mixture: Mixture

    _members: list[Sgd]
    _gradient: F64

    def __init__(self, linear: Linear, machine: KernelMachine, max_points: int) -> None:
        n_members = 1 + len(machine.expansions)
        mixture = Mixture(losses=np.zeros(n_members), shares=np.full(n_members, 1 / n_members))
        super().__init__(linear=linear, machine=machine, max_points=max_points, mixture=mixture)

    def rebuild(self) -> None:
        self._members = [space.sgd for space in self.spaces()]
        self.mixture._served, self._gradient = np.zeros((2, self._members[0].n_scores))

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
        served, shares = self.mixture._served, self.mixture.shares
        for k in range(len(served)):
            served[k] = 0.0
            for m in range(len(shares)):
                served[k] += shares[m] * self._members[m]._served[k]

    @compiled
    def learn(self, example: Example) -> None:
        self.linear.learn(example)
        self.machine.learn(example)
        mixture, members = self.mixture, self._members
        loss = members[0].loss.evaluate(
            example.label, example.target, mixture._served, self._gradient
        )
        mixture._served_loss = loss
        best = math.inf
        mixture.spread2 *= mixture.memory
        for m in range(len(members)):
            regret = members[m]._served_loss - loss
            if mixture.mode == 1:
                regret = 0.0
                for k in range(len(self._gradient)):
                    regret += self._gradient[k] * (members[m]._served[k] - mixture._served[k])
            regret *= example.weight
            mixture.spread2 += regret * regret / len(members)
            mixture.losses[m] = mixture.memory * mixture.losses[m] + regret
            best = min(best, mixture.losses[m])
        total = 0.0
        for m in range(len(members)):
            mixture.shares[m] = math.exp(
                mixture.rate * (best - mixture.losses[m]) / math.sqrt(mixture.spread2 + 1e-300)
            )
            total += mixture.shares[m]
        for m in range(len(members)):
            mixture.shares[m] /= total
