"""The other side of compare_gpt2.py: transformers and safetensors, in this one process.

The arguments are a model and a file for its logits. It prints the weights' folder, the prompt's
tokens and those that follow, and then the seconds that each job named on its input takes.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
import transformers
from huggingface_hub import hf_hub_download

PROMPT = "The quickest way to move a tensor between two machines is"
TOKENS = 64


def main() -> None:
    name, logits_file = sys.argv[1:]
    weights = hf_hub_download(name, "model.safetensors")
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    prompt = transformers.AutoTokenizer.from_pretrained(name)(PROMPT, return_tensors="pt")
    options = {
        "max_new_tokens": TOKENS,
        "do_sample": False,
        "eos_token_id": None,
        "pad_token_id": 0,
    }
    work: dict[str, Callable[[], object]] = {
        "decode": lambda: model.generate(**prompt, **options),
        "load with NumPy": lambda: safetensors.numpy.load_file(weights),
        # Its tensors would otherwise only map the file.
        "load with PyTorch": lambda: [
            x.clone() for x in safetensors.torch.load_file(weights).values()
        ],
    }
    with torch.inference_mode():
        output = model.generate(
            **prompt, **options, output_logits=True, return_dict_in_generate=True
        )
        np.save(logits_file, torch.cat(output.logits).numpy())
        tokens = output.sequences[0].tolist()
        version = f"transformers {transformers.__version__}, PyTorch {torch.__version__}"
        print(json.dumps([weights, tokens[:-TOKENS], tokens[-TOKENS:], version]), flush=True)
        for line in sys.stdin:
            start = time.perf_counter()
            result = work[line.strip()]()
            print(time.perf_counter() - start, flush=True)
            del result


if __name__ == "__main__":
    main()
