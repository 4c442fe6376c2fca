"""Runs a GPT-2 whose first layers are on one worker, and whose last are on another.

The hidden state goes straight from the first worker to the second.
"""

import argparse
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from transformers import AutoModelForCausalLM, AutoTokenizer

import farhand.torch


def place(module: torch.nn.Module, device: str) -> None:
    """Moves a module to a device, and has its inputs follow it there."""

    def bring_inputs(module: torch.nn.Module, *inputs: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda x: x.to(device), inputs)

    module.to(device).register_forward_pre_hook(bring_inputs, with_kwargs=True)


def split(model: Any, first: str, second: str) -> None:
    body, half = model.transformer, len(model.transformer.h) // 2
    # The head shares its weights with the embedding, so it is on the first worker too.
    for module in [body.wte, body.wpe, *body.h[:half], model.lm_head]:
        place(module, first)
    for module in [*body.h[half:], body.ln_f]:
        place(module, second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The quickest way to the coast is")
    parser.add_argument("--workers", help="two HOST:PORT, with a comma. Default: start two here")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model)
    inputs = tokenizer(options.prompt, return_tensors="pt")

    def write(device: str) -> str:
        tokens = model.generate(**inputs.to(device), max_new_tokens=20, do_sample=False)
        return str(tokenizer.decode(tokens[0]))

    print("on this CPU:   ", repr(write("cpu")))
    with farhand.connect(options.workers) if options.workers else farhand.local(2) as session:
        split(model, "farhand:0", "farhand:1")
        print("on two workers:", repr(write("farhand:0")))
        for worker in session.stats():
            print(
                f"{worker['address']} sent {worker['bytes_to_peers']:,} bytes to the other worker,"
                f" and {worker['bytes_to_clients']:,} to this program"
            )


if __name__ == "__main__":
    main()
