"""The chain rule through θ, for learners whose φ is learned too."""

from ..._jit.arrays import F64
from ..._jit.compiler import inlined
from ..rows.example import Example
from ..sgd import Sgd
from ..spaces.weights import Weights


@inlined
def backpropagate(theta: Weights, sgd: Sgd, example: Example, slopes: F64) -> float:
    """Write ∂ℓ/∂φ = θᵀg, without the intercept's entry, and return ℓ. Both have the sample weight.

    The example must have been evaluated, and θ not yet stepped.
    """
    loss = sgd.find_gradient(theta, example)
    slopes[:] = 0.0
    for k in range(len(sgd.gradient)):
        factor, row = theta.scale * sgd.gradient[k], theta.iterate[k, 1:]
        for i in range(len(slopes)):
            slopes[i] += factor * row[i]
    return loss
