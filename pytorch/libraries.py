"""Finds the native libraries that link against PyTorch, or compiles them.

There are two: the backend, which a client loads, and the engine, which a worker runs. Each fits
one minor version of PyTorch. This file stands alone, since a worker's Python needs only torch.
"""

import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Literal

import torch

_HERE = Path(__file__).parent
_OLDEST = (2, 11)


def find(part: Literal["backend", "engine"]) -> Path:
    """The library for the PyTorch of this process. Raises ImportError if there can be none."""
    major, minor = map(int, torch.__version__.split(".")[:2])
    if (major, minor) < _OLDEST:
        raise ImportError(
            "Farhand needs PyTorch {}.{} or later, not {}".format(*_OLDEST, torch.__version__)
        )
    prebuilt = _HERE / f"{part}-{major}.{minor}.so"
    return prebuilt if prebuilt.exists() else _compiled(part)


def _compiled(part: str) -> Path:
    sources = sorted(path for folder in ("wire", part) for path in (_HERE / folder).iterdir())
    digest = hashlib.sha256(f"{torch.__version__} {torch.version.git_version}".encode())
    for source in sources:
        digest.update(source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "farhand")
    library = cache / f"torch-{part}-{digest.hexdigest()[:16]}.so"
    if library.exists():
        return library
    cache.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            unfinished = library.with_suffix(".unfinished")
            _compile(part, [source for source in sources if source.suffix == ".cc"], unfinished)
            unfinished.rename(library)
    return library


def _compile(part: str, sources: list[Path], output: Path) -> None:
    task = f"Farhand's {part} for PyTorch {torch.__version__}"
    print(f"Compiling {task}. That takes a minute or two, once.", file=sys.stderr, flush=True)
    # In a conda environment the libraries are links, and the headers lie beside their targets.
    libraries = Path(torch.__file__).with_name("lib").joinpath("libc10.so").resolve().parent
    command = [
        *shlex.split(os.environ.get("CXX") or "c++"),
        *["-std=c++20", "-O2", "-DNDEBUG", "-w", "-shared", "-fPIC", "-fvisibility=hidden"],
        *["-iquote", str(_HERE.parent), "-isystem", str(libraries.with_name("include"))],
        *["-isystem", str(libraries.with_name("include") / "torch/csrc/api/include")],
        *["-x", "c++", "-", "-o", str(output), "-L", str(libraries), "-ltorch_cpu", "-lc10"],
    ]
    # As one file, since nearly all the time goes to PyTorch's headers.
    unity = "".join(f'#include "{source.relative_to(_HERE.parent)}"\n' for source in sources)
    try:
        subprocess.run(command, input=unity, text=True, capture_output=True, check=True)
    except OSError as error:
        raise ImportError(f"{task} needs a C++20 compiler; set CXX to one ({error})") from None
    except subprocess.CalledProcessError as error:
        raise ImportError(f"{task} did not compile:\n{error.stderr[:4000]}") from None
