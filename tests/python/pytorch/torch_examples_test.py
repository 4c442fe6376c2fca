"""examples/torch, with a tiny GPT-2 in place of a download."""

import re
import subprocess
import sys

import pytest
import tokenizers
import torch
import transformers


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a model")
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {letter: index for index, letter in enumerate([*letters, "<|endoftext|>"])}
    transformers.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": 257, "n_embd": 16, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(
        **sizes, bos_token_id=256, eos_token_id=256, initializer_range=1.0
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


def output_of(example, *flags):
    command = [sys.executable, f"examples/torch/{example}.py", *flags]
    return subprocess.check_output(command, encoding="utf-8", timeout=120)


def test_fine_tuning_has_the_losses_of_the_cpu(model):
    rows = re.findall(r"losses on \S+ (.*)", output_of("finetune", "--compare", f"--model={model}"))
    local, remote = ([float(loss) for loss in row.split()] for row in rows)
    assert len(set(local)) == 5
    assert remote == pytest.approx(local, abs=2e-4)


def test_a_split_model_writes_what_the_cpu_does(model):
    output = output_of("two_workers", f"--model={model}")
    local, remote = re.findall(r"^on [^:]*: +(.*)", output, re.MULTILINE)
    assert remote == local
    assert len(re.findall(r"sent [1-9][\d,]* bytes to the other worker", output)) == 2


def test_data_parallel_training_has_the_losses_of_the_cpu():
    output = output_of("data_parallel", "--steps=24")
    rows = re.findall(r"losses on [^:]*: (.*)", output)
    local, remote = ([float(loss) for loss in row.split()] for row in rows)
    assert local[-1] < 0.7 * local[0]
    assert remote == pytest.approx(local, abs=2e-4)
    assert len(re.findall(r"sent [\d,]{9} bytes to other workers, and \d\d? to", output)) == 2
    assert "the replicas have the same weights: True" in output
