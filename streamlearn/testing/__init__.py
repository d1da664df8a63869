"""For property tests of your own pipelines. Only the strategies need Hypothesis.

For example:

    @given(testing.adversarial_streams(model))
    def test_the_certificate_holds(stream):
        testing.check_certificate(model, stream)
"""

from ._certificate import check_certificate
from ._strategies import adversarial_streams, rows, streams
from ._twins import KernelSgd, ProjectedSgd, loss_and_gradient

__all__ = [
    "KernelSgd",
    "ProjectedSgd",
    "adversarial_streams",
    "check_certificate",
    "loss_and_gradient",
    "rows",
    "streams",
]
