"""GPT-2 in stages, each on a device of its own with its layers' weights and key-value cache."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import farhand as fh
from farhand import nn

LAYER_PARTS = ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj")


@dataclass(frozen=True)
class Config:
    """The fields of a model's config.json that matter here."""

    n_layer: int
    n_head: int
    n_positions: int
    layer_norm_epsilon: float = 1e-5
    eos_token_id: int | None = None


class Stage:
    """Some consecutive layers. Their weights are published, and loaded only if they are not."""

    def __init__(
        self,
        session: fh.Session,
        device: fh.Device,
        config: Config,
        layers: range,
        name: str,
        path: str,
    ) -> None:
        self.config = config
        self.layers = layers
        prefix = f"{name}/layers_{layers.start}-{layers.stop - 1}/"
        keys = self._keys()
        self.loaded = not set(session.names()) >= {prefix + key for key in keys}
        if self.loaded:
            read = session.load(path, device=device, keys=lambda key: _plain(key) in keys)
            if missing := keys - set(map(_plain, read)):
                raise ValueError(f"{path} is not this GPT-2: it lacks {min(missing)}")
            for key, array in read.items():
                session.publish(prefix + _plain(key), array)
        self.weights = {key: session.lookup(prefix + key) for key in keys}
        self.device = self.weights[min(keys)].device

    def _keys(self) -> set[str]:
        parts = [f"h.{layer}.{part}" for layer in self.layers for part in LAYER_PARTS]
        keys = set()
        if 0 in self.layers:
            keys |= {"wte.weight", "wpe.weight"}
        if self.config.n_layer - 1 in self.layers:
            parts.append("ln_f")
            keys.add("wte.weight")  # It turns states back into tokens too.
        return keys | {f"{part}.{kind}" for part in parts for kind in ("weight", "bias")}

    def new_caches(self, length: int) -> list[fh.Array]:
        """For each layer: (keys and values, head, position, width)."""
        like = self.weights[f"h.{self.layers.start}.ln_1.weight"]
        shape = (2, self.config.n_head, length, like.size // self.config.n_head)
        return [fh.zeros(shape, dtype=like.dtype, device=self.device) for _ in self.layers]

    def embed(self, tokens: fh.Array, start: int) -> fh.Array:
        positions = self.weights["wpe.weight"][start : start + len(tokens)]
        return fh.take(self.weights["wte.weight"], tokens, axis=0) + positions

    def run(self, x: fh.Array, start: int, caches: list[fh.Array]) -> fh.Array:
        """`x` has a row for each position from `start` on."""
        for layer, cache in zip(self.layers, caches, strict=True):
            qkv = self._linear(f"h.{layer}.attn.c_attn", self._norm(f"h.{layer}.ln_1", x))
            x = x + self._linear(f"h.{layer}.attn.c_proj", self._attend(qkv, start, cache))
            hidden = self._linear(f"h.{layer}.mlp.c_fc", self._norm(f"h.{layer}.ln_2", x))
            x = x + self._linear(f"h.{layer}.mlp.c_proj", nn.gelu(hidden, approximate="tanh"))
        return x

    def logits(self, x: fh.Array) -> fh.Array:
        return self._norm("ln_f", x) @ self.weights["wte.weight"].T

    def _attend(self, qkv: fh.Array, start: int, cache: fh.Array) -> fh.Array:
        count, end = len(qkv), start + len(qkv)
        parts = fh.permute_dims(fh.reshape(qkv, (count, 3, self.config.n_head, -1)), (1, 2, 0, 3))
        cache[:, :, start:end] = parts[1:]
        scores = parts[0] @ cache[0, :, :end].mT / math.sqrt(cache.shape[-1])
        if count > 1:
            future = fh.full((count, end), -math.inf, dtype=scores.dtype, device=self.device)
            scores = scores + fh.triu(future, k=start + 1)
        heads = nn.softmax(scores) @ cache[1, :, :end]
        return fh.reshape(fh.permute_dims(heads, (1, 0, 2)), (count, -1))

    def _linear(self, part: str, x: fh.Array) -> fh.Array:
        return x @ self.weights[part + ".weight"] + self.weights[part + ".bias"]

    def _norm(self, part: str, x: fh.Array) -> fh.Array:
        weight, bias = self.weights[part + ".weight"], self.weights[part + ".bias"]
        return nn.layer_norm(x, weight, bias, self.config.layer_norm_epsilon)


class GPT2:
    """A stage on the first device of each worker. `path` is within their --data_dir."""

    def __init__(self, session: fh.Session, config: Config, name: str, path: str) -> None:
        by_worker: dict[str, fh.Device] = {}
        for device in session.devices:
            by_worker.setdefault(device.address, device)
        devices = list(by_worker.values())[: config.n_layer]
        cuts = [config.n_layer * i // len(devices) for i in range(len(devices) + 1)]
        self.config = config
        self.stages = [
            Stage(session, device, config, range(cuts[i], cuts[i + 1]), name, path)
            for i, device in enumerate(devices)
        ]

    def steps(self, prompt: Sequence[int], count: int) -> Iterator[tuple[fh.Array, fh.Array]]:
        """Issues `count` greedy steps, and gives the logits and the token of each, unread."""
        length = len(prompt) + count - 1
        if not prompt or length > self.config.n_positions:
            raise ValueError(f"it takes 1 to {self.config.n_positions} tokens, prompt included")
        first, last = self.stages[0], self.stages[-1]
        caches = [stage.new_caches(length) for stage in self.stages]
        tokens, start = fh.asarray(prompt, device=first.device), 0
        for _ in range(count):
            x = first.embed(tokens.to_device(first.device), start)
            for stage, cache in zip(self.stages, caches, strict=True):
                x = stage.run(x.to_device(stage.device), start, cache)
            start += len(tokens)
            logits = last.logits(x[-1:])
            tokens = fh.argmax(logits, axis=1)
            yield logits, tokens

    def generate(self, prompt: Sequence[int], count: int) -> Iterator[int]:
        """Reads each token only once the next step is issued, so that no worker waits for that."""
        previous = None
        for _, token in self.steps(prompt, count):
            if previous is not None:
                yield previous.item()
            previous = token
        if previous is not None:
            yield previous.item()


def _plain(key: str) -> str:
    return key.removeprefix("transformer.")
