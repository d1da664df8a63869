import os
import subprocess
import sys
from pathlib import Path

import pytest

import streamlearn


@pytest.fixture
def start_python(tmp_path):
    """Starts Python in `tmp_path`, with the JIT on and its cache in `tmp_path / "cache"`."""
    processes = []

    def start(*arguments, **variables):
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "NUMBA_DISABLE_JIT": "0",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(Path(streamlearn.__file__).parent.parent),
        }
        command = [sys.executable, *arguments]
        pipes = {"stdout": subprocess.PIPE, "text": True}
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, env=environment | variables, **pipes)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()
