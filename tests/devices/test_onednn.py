import ctypes

import pytest

from mixfield.devices import onednn
from mixfield.errors import Caution


def test_a_library_that_cannot_be_loaded_is_named_and_done_without(monkeypatch):
    if onednn._library() is None:
        pytest.skip("needs hardware: oneDNN's wheel is for x86-64")

    def refuse(_):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(ctypes, "CDLL", refuse)
    with pytest.warns(Caution, match="libgomp.so.1"):
        assert onednn._library.__wrapped__() is None
