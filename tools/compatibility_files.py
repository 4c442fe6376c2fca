"""Saves arrays in every stored format, or opens those files and checks each bit.

tools/compatibility runs "save" with an earlier release, and "open" with today's code. So this
script may use only the public API of the first release.
"""

import argparse
import itertools
import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import farhand as fh

DTYPES = [*fh.__array_namespace_info__().dtypes().values(), fh.float16, fh.bfloat16]
SHAPES = [(), (0, 3), (2, 3, 4), (700, 900)]
PICKLE_PROTOCOLS = range(2, 6)


def samples() -> dict[str, npt.NDArray[Any]]:
    """Arrays by name. They take no random numbers, which may differ between versions of NumPy."""
    arrays = {}
    for dtype, shape in itertools.product(DTYPES, SHAPES):
        values = np.arange(1, math.prod(shape) + 1).reshape(shape) % 101 * 1.25
        name = "-".join(map(str, (dtype, *shape)))
        arrays[name] = np.asarray(values * (1 - 2j) if dtype.kind == "c" else values).astype(dtype)
    return arrays


def fits_npy(x: npt.NDArray[Any]) -> bool:
    return bool(x.dtype != fh.bfloat16)


def fits_safetensors(x: npt.NDArray[Any]) -> bool:
    return bool(x.dtype != fh.complex128)


def save_files(session: fh.Session, folder: Path) -> None:
    arrays = samples()
    session.save("all.safetensors", {name: x for name, x in arrays.items() if fits_safetensors(x)})
    for name, x in arrays.items():
        if fits_npy(x):
            session.save(f"{name}.npy", x)
    remote = {name: fh.asarray(x) for name, x in arrays.items()}
    for protocol in PICKLE_PROTOCOLS:
        (folder / f"{protocol}.pickle").write_bytes(pickle.dumps(remote, protocol))


def open_files(session: fh.Session, folder: Path) -> None:
    tensors = session.load("all.safetensors")
    pickles = [pickle.loads((folder / f"{each}.pickle").read_bytes()) for each in PICKLE_PROTOCOLS]
    count = 0
    for name, expected in samples().items():
        copies = {
            f"pickle {n}": each[name] for n, each in zip(PICKLE_PROTOCOLS, pickles, strict=True)
        }
        if fits_safetensors(expected):
            copies["safetensors"] = tensors[name]
        if fits_npy(expected):
            copies["npy"] = session.load(f"{name}.npy")
        for file_format, x in copies.items():
            if not isinstance(x, fh.Array) or contents(np.asarray(x)) != contents(expected):
                raise SystemExit(f"{name} from {file_format} has changed: {x!r}")
        count += len(copies)
    print(f"All {count} arrays are as they were saved.")


def contents(x: npt.NDArray[Any]) -> tuple[object, ...]:
    return x.dtype, x.shape, x.tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("action", choices=["save", "open"])
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    with fh.local(1, data_dir=args.folder) as session:
        (save_files if args.action == "save" else open_files)(session, args.folder)


if __name__ == "__main__":
    main()
