"""The GPT-2 example reads its tokenizer with either generation of the tokenizers package."""

import sys
from types import SimpleNamespace

import pytest

sys.path.append("examples/gpt2")
from generate import read_tokenizer

READY = SimpleNamespace(encode=lambda text: SimpleNamespace(ids=[len(text)]))


@pytest.mark.parametrize(
    "loaded", [READY, SimpleNamespace(compile=lambda: READY)], ids=["0.23", "1"]
)
def test_the_tokenizer_is_ready_to_encode(loaded, monkeypatch, tmp_path):
    package = SimpleNamespace(Tokenizer=SimpleNamespace(from_file=lambda path: loaded))
    monkeypatch.setitem(sys.modules, "tokenizers", package)
    assert read_tokenizer(str(tmp_path)).encode("four").ids == [4]
