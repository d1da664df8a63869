import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamlearn as sl

SCRIPT = """
import sys
from streamlearn._sources import arrow_pandas
from streamlearn import read

arrow_pandas.hide()
for path in sys.argv[1:]:
    print(list(read(path)), "pandas" in sys.modules)
"""


@pytest.mark.slow
def test_only_parquet_brings_pandas_in(write, tmp_path):
    times = pa.array([[7], [8]], pa.list_(pa.timestamp("ns")))
    pq.write_table(pa.table({"t": times, "y": [0, 1]}), parquet := tmp_path / "data.parquet")
    text = write("a,y\n1,0\n2,1\n")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, text, parquet], text=True)
    expected = [f"{list(sl.read(text))} False", f"{list(sl.read(parquet))} True"]
    assert printed.splitlines() == expected
