import pytest

from streamlearn._sources import stream, text


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few dozen rows outgrow the sample and span many blocks."""
    monkeypatch.setattr(stream, "BLOCK_BYTES", 40)
    monkeypatch.setattr(text, "SAMPLE_ROWS", 10)
