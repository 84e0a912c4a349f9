import gzip

import pytest

from fgdsl.data import decoding, delimited, frames, tokens


@pytest.fixture
def save(tmp_path):
    def save(content, name="d.csv", encoding="utf-8"):
        data = content if isinstance(content, bytes) else content.encode(encoding)
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


@pytest.fixture(params=["small", "large", "many batches"])
def any_size(request, monkeypatch):
    """Sends small files down the paths that large ones take."""
    if request.param != "small":
        monkeypatch.setattr(delimited, "SMALL_TEXT", 0)
        monkeypatch.setattr(tokens, "_SHORT_TEXT", 0)
    if request.param == "many batches":
        monkeypatch.setattr(decoding, "BLOCK", 32)
        monkeypatch.setattr(delimited, "_CELLS_AT_A_TIME", 12)
        monkeypatch.setattr(frames, "_CELLS_AT_A_TIME", 12)
        monkeypatch.setattr(tokens, "_CHARACTERS_AT_A_TIME", 5)
