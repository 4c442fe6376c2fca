"""Fine-tunes a language model on a worker, and then has it write.

Only two lines know of Farhand: the import, and the one that opens the session.
"""

import argparse
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import farhand.torch

BATCH, LENGTH = 2, 64


def train(model: Any, tokens: torch.Tensor, steps: int) -> Iterator[float]:
    """Yields each step's loss."""
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-4)
    windows = tokens.unfold(0, min(LENGTH, len(tokens)), 1)
    for rows in torch.randint(len(windows), (steps, BATCH), generator=torch.Generator()):
        batch = windows[rows].to(model.device)
        loss = model(batch, labels=batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", help="HOST:PORT. Default: start a worker on this host")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--text", type=Path, help="what to learn from. Default: this program")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--compare", action="store_true", help="train on this CPU too")
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = options.text.read_text("utf-8-sig") if options.text else inspect.getsource(train)
    tokens = torch.tensor(tokenizer(text, verbose=False).input_ids)
    if len(tokens) < 2:
        sys.exit("the text is too short to learn from")

    with farhand.connect(options.workers) if options.workers else farhand.local(1):
        for device in ["cpu"] * options.compare + ["farhand:0"]:
            model = AutoModelForCausalLM.from_pretrained(options.model).to(device)
            losses = (f"{loss:.4f}" for loss in train(model, tokens, options.steps))
            print(f"losses on {device}:", *losses)
        prompt = tokens[None, :8].to(model.device)
        written = model.eval().generate(prompt, max_new_tokens=20, do_sample=False)
        print(tokenizer.decode(written[0]))


if __name__ == "__main__":
    main()
