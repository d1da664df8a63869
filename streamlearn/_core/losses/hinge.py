"""max(0, 1 − margin). Among several classes the margin is over the best rival (Crammer–Singer)."""

from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from .definition import Classification, Definition, margin_lipschitz, softmax


@inlined
def _of_score(score: float, target: float, parameter: float) -> tuple[float, float]:
    margin = target * score
    return (1.0 - margin, -target) if margin < 1 else (0.0, 0.0)


@compiled
def _crammer_singer(label: int, scores: F64, gradient: F64) -> float:
    rival = 1 if label == 0 else 0
    for k in range(len(scores)):
        gradient[k] = 0.0
        if k != label and scores[k] > scores[rival]:
            rival = k
    loss = 1 + scores[rival] - scores[label]
    if loss <= 0:
        return 0.0
    gradient[rival] = 1.0
    gradient[label] = -1.0
    return loss


LOSS = Definition(
    name="hinge",
    regresses=False,
    classifies=Classification(of_classes=_crammer_singer, probabilities=softmax, split_share=0.5),
    of_score=_of_score,
    lipschitz=margin_lipschitz,
    smoothness=None,
)
