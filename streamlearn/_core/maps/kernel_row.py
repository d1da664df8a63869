"""The kernel's own feature map, known through its values at the stored points."""

from typing import ClassVar

import numpy as np

from ..._jit.arrays import aligned_zeros
from ..._jit.compiler import inlined
from ..._jit.simd import padded
from ..spaces.expansion import KernelValues
from ..state import Merge, saved, scratch
from .feature_map import FeatureMap
from .kernel_function import KernelFunction
from .points import Distances


class KernelRow(FeatureMap, saved_as="kernel_row"):
    """k(x_j, x) for each stored point. It maps distances, which several kernels can then share."""

    name: ClassVar[str] = "kernel"
    span: ClassVar[str] = "kernel models"
    looks_ahead: ClassVar[bool] = True

    kernel: KernelFunction = saved()
    capacity: int = saved(merge=Merge.REFIT)  # of the points

    phi: KernelValues = scratch()  # type: ignore[assignment]

    @property
    def size(self) -> int:
        return self.capacity

    def rebuild(self) -> None:
        self.phi = KernelValues(values=aligned_zeros([padded(self.capacity)], np.float32))

    def reserve(self, capacity: int) -> None:
        self.capacity = capacity
        if padded(capacity) != len(self.phi.values):
            self.rebuild()

    @inlined
    def map(self, to_points: Distances) -> KernelValues:  # type: ignore[override]
        """At the points from `phi.n_summed` on, which are all that need to have been measured."""
        phi, first = self.phi, self.phi.n_summed
        squared, norms2 = to_points.squared[first:], to_points.norms2[first:]
        self.kernel.evaluate(squared, norms2, to_points.norm2, phi.values[first:])
        phi.size, phi.norm2 = to_points.size, self.kernel.diagonal(to_points.norm2)
        return phi
