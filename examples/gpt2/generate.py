"""Continues a prompt with GPT-2, its layers split over the workers.

Needs `pip install huggingface_hub tokenizers`. With no workers given, it starts two.
"""

import argparse
import dataclasses
import itertools
import json
import os
import sys
from pathlib import Path
from typing import Any

from gpt2 import GPT2, Config

import farhand as fh


def model_file(model: str, name: str) -> Path:
    """From a folder, or else from Hugging Face."""
    if Path(model).is_dir():
        return Path(model, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name))


def read_config(model: str) -> Config:
    given = json.loads(model_file(model, "config.json").read_bytes())
    return Config(**{f.name: given[f.name] for f in dataclasses.fields(Config) if f.name in given})


def read_tokenizer(model: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
    # From tokenizers 1.0 on, only a compiled tokenizer encodes. Earlier ones have no such step.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def local_weights(file: Path) -> tuple[str, str]:
    """A data folder and a path in it. Hugging Face's cache links to files in another folder."""
    link = file.parent.resolve() / file.name
    folder = os.path.commonpath([link.parent, link.resolve()])
    return folder, os.path.relpath(link, folder)


def open_session(workers: str | None, model: str, weights: str) -> tuple[fh.Session, str]:
    """Also gives the path of the weights on its workers."""
    if workers or {"FARHAND_WORKERS", "TF_CONFIG", "SLURM_JOB_NODELIST"} & os.environ.keys():
        return fh.connect(workers), weights
    folder, path = local_weights(model_file(model, weights))
    return fh.local(2, data_dir=folder), path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--weights", default="model.safetensors", help="within --data_dir")
    parser.add_argument("--workers", help="HOST:PORT,...; by default, from the environment")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add")
    args = parser.parse_args()

    tokenizer = read_tokenizer(args.model)
    config = read_config(args.model)
    session, path = open_session(args.workers, args.model, args.weights)
    with session:
        model = GPT2(session, config, args.model, path)
        for stage in model.stages:
            how = "loaded" if stage.loaded else "found"
            print(f"{how} layers {list(stage.layers)} on {stage.device}", file=sys.stderr)
        prompt = tokenizer.encode(args.prompt).ids
        added = model.generate(prompt, args.tokens)
        tokens = itertools.takewhile(lambda token: token != config.eos_token_id, added)
        print(tokenizer.decode([*prompt, *tokens]))


if __name__ == "__main__":
    try:
        main()
    except (fh.Error, OSError, ValueError) as error:
        sys.exit(f"generate.py: {error}")
