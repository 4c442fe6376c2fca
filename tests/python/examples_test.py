"""The GPT-2 and custom op examples."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import farhand as fh
from conftest import PATIENCE, assert_same, total

sys.path.append("examples/gpt2")
from gpt2 import GPT2, Config

CONFIG = Config(n_layer=3, n_head=2, n_positions=16)
CUSTOM = Path("examples/custom_op")


def random_weights(width=8, vocabulary=50):
    shapes = {"wte.weight": (vocabulary, width), "wpe.weight": (CONFIG.n_positions, width)}
    shapes |= {"ln_f.weight": (width,), "ln_f.bias": (width,)}
    factors = {
        "attn.c_attn": (1, 3),
        "attn.c_proj": (1, 1),
        "mlp.c_fc": (1, 4),
        "mlp.c_proj": (4, 1),
    }
    for layer in range(CONFIG.n_layer):
        for part, sizes in (factors | {"ln_1": (1,), "ln_2": (1,)}).items():
            shapes[f"h.{layer}.{part}.weight"] = tuple(size * width for size in sizes)
            shapes[f"h.{layer}.{part}.bias"] = (sizes[-1] * width,)
    random = np.random.default_rng(3)
    return {key: random.normal(size=shape).astype(np.float32) for key, shape in shapes.items()}


def next_logits(weights, tokens):
    """In NumPy, from the start each time."""

    def linear(part, x):
        return x @ weights[part + ".weight"] + weights[part + ".bias"]

    def norm(part, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[part + ".weight"] + weights[part + ".bias"]

    x = (weights["wte.weight"][tokens] + weights["wpe.weight"][: len(tokens)]).astype(np.float64)
    for h in (f"h.{layer}." for layer in range(CONFIG.n_layer)):
        qkv = linear(h + "attn.c_attn", norm(h + "ln_1", x))
        q, k, v = qkv.reshape(len(x), 3, CONFIG.n_head, -1).transpose(1, 2, 0, 3)
        odds = np.tril(np.exp(q @ k.mT / np.sqrt(q.shape[-1])))
        x = x + linear(h + "attn.c_proj", np.hstack(odds / odds.sum(2, keepdims=True) @ v))
        y = linear(h + "mlp.c_fc", norm(h + "ln_2", x))
        y = y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))) / 2
        x = x + linear(h + "mlp.c_proj", y)
    return norm("ln_f", x)[-1] @ weights["wte.weight"].T


def test_gpt2_agrees_with_numpy_and_loads_once(start_worker, tmp_path):
    weights = random_weights()
    file = tmp_path / "model.safetensors"
    save_file({f"transformer.{key}": array for key, array in weights.items()}, file)
    addresses = [start_worker(f"--data_dir={tmp_path}").address for _ in range(2)]
    tokens = [3, 1, 4]
    with fh.connect(addresses) as session:
        for logits, token in GPT2(session, CONFIG, "tiny", file.name).steps(tokens[:], 9):
            np.testing.assert_allclose(
                np.asarray(logits)[0], next_logits(weights, tokens), atol=1e-3
            )
            tokens.append(token.item())

    file.unlink()
    with fh.connect(addresses) as session:
        fetched = total(session, "bytes_to_clients")
        model = GPT2(session, CONFIG, "tiny", file.name)
        assert list(model.generate(tokens[:3], 9)) == tokens[3:]
        assert total(session, "bytes_to_clients") - fetched == 9 * 8
        assert all(worker["bytes_to_peers"] > 0 for worker in session.stats())


@pytest.fixture
def custom_worker(start_worker):
    return start_worker(program=CUSTOM / "worker").address


def test_both_clients_call_the_custom_op(custom_worker):
    for client in ([CUSTOM / "client"], [sys.executable, CUSTOM / "client.py"]):
        printed = subprocess.check_output([*client, custom_worker], timeout=PATIENCE)
        assert list(map(float, printed.split())) == pytest.approx([-0.238406, 0, 5.28478], 1e-5)


def test_a_custom_op_takes_views_and_refuses_at_the_call(custom_worker, start_worker):
    with fh.connect([custom_worker, start_worker().address]) as session:
        host = np.float32([[1, 2], [3, 4]])
        x = fh.asarray(host)
        assert_same(
            session.call("acme.swiglu", x.T, host), host.T / (1 + np.exp(-host.T)) * host, 4
        )
        with pytest.raises(ValueError, match=r"acme\.swiglu: takes two float32"):
            session.call("acme.swiglu", x, x[0])
        with pytest.raises(fh.Error, match=r"task:1.*no custom op"):
            session.call("acme.swiglu", x, x, device="/task:1")
        assert_same(session.call("sum", x, axes=[0]), host.sum(0))
