"""The columns of answers that every kind of output writes alike."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..serving import Answers


def extras(answers: Answers, names: Sequence[str]) -> list[pa.Array]:
    """These extras. A cell is null if it is not finite, or if its row has no prediction."""
    is_blank, columns = ~answers.is_given, []
    for name in names:
        values = answers.extras[name]
        is_null = is_blank | ~np.isfinite(values) if values.dtype.kind == "f" else is_blank
        columns.append(pa.array(values, mask=is_null))
    return columns
