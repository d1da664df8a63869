"""Fresh training gives what it gave. See `goldens.py` for how to renew the results."""

import pytest

from . import goldens, records

RECORDED = records.read(goldens.RECORD)


@pytest.mark.filterwarnings("ignore:.*hash", "ignore:.*holds sentences")
@pytest.mark.parametrize("name", goldens.RECIPES | RECORDED)
def test_training_gives_the_golden_result(name):
    records.assert_matches(goldens.result(name), RECORDED[name], goldens.RECIPES[name].tolerance)
