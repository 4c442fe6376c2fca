"""What the bundle and the wheel share: taking binaries out of the build environment."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

Contents = dict[str, bytes]


def needed_libraries(binaries: Iterable[Path], prefix: Path) -> dict[str, Path]:
    """Maps each soname that the binaries load from the environment to its file."""
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(", listing)}
    return {name: path for name, path in found.items() if path.is_relative_to(prefix.resolve())}


def binutil(prefix: Path, name: str) -> Path:
    return next(prefix.glob(f"bin/*-conda-linux-gnu-{name}"))


def portable(binary: Path, prefix: Path, cuda_home: str) -> bytes:
    """The binary without symbols, and with this machine's paths leading nowhere.

    Everything also looks for its libraries relative to itself, so that is safe.
    """
    with tempfile.NamedTemporaryFile() as stripped:
        subprocess.check_call(
            [binutil(prefix, "strip"), "--strip-unneeded", "-o", stripped.name, binary]
        )
        data = Path(stripped.name).read_bytes()
    for path in map(str.encode, filter(None, (str(prefix), cuda_home))):
        data = data.replace(path, b"/dev/null".ljust(len(path), b"/")[: len(path)])
    return data


def files_under(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in folder.rglob("*"):
        if path.is_file():
            yield path.relative_to(folder), path.read_bytes()


def licences(libraries: Iterable[Path], prefix: Path, cuda_home: str, pocketfft: Path) -> Contents:
    """The licence texts of the libraries' conda packages, and of what is compiled in."""
    wanted = {str(path.relative_to(prefix.resolve())) for path in libraries}
    contents: Contents = {}
    index = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_bytes())
        if wanted.isdisjoint(package["files"]):
            continue
        index.append(f"{package['name']} {package['version']}: {package['license']}\n")
        source = Path(package["extracted_package_dir"])
        texts = dict(files_under(source / "info/licenses"))
        texts |= files_under(source / "share/licenses")
        if not texts:
            raise SystemExit(f"{source} has no licence text; was conda's package cache cleaned?")
        contents |= {f"licenses/{package['name']}/{name}": text for name, text in texts.items()}
    index.append("pocketfft, compiled into the worker: BSD-3-Clause\n")
    contents["licenses/pocketfft/LICENSE"] = pocketfft.read_bytes()
    if cuda_home:
        index += [
            "CUDA runtime, linked into libfarhand_cuda.so: https://docs.nvidia.com/cuda/eula/\n",
            "CUB, Thrust and libcu++, likewise: https://github.com/NVIDIA/cccl/blob/main/LICENSE\n",
        ]
        for eula in Path(cuda_home).glob("EULA.txt"):
            contents["licenses/cuda/EULA.txt"] = eula.read_bytes()
    return contents | {"licenses/INDEX.txt": "".join(index).encode()}


def pytorch_folder(files: Iterable[Path], prefix: Path) -> Contents:
    """The contents of lib/pytorch/.

    Its libraries use the C++ library that PyTorch has loaded, so they bring none along.
    """
    return {
        f"lib/pytorch/{str(path).rpartition('lib/pytorch/')[2]}": (
            portable(path, prefix, "") if path.suffix == ".so" else path.read_bytes()
        )
        for path in files
    }
