"""Packs Farhand, and every library it needs but glibc, into a relocatable archive."""

import argparse
import io
import json
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

Contents = dict[str, bytes]


def needed_libraries(binaries: Iterable[Path], prefix: Path) -> dict[str, Path]:
    """Maps each soname that the binaries load from the environment to its file."""
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(", listing)}
    return {name: path for name, path in found.items() if path.is_relative_to(prefix.resolve())}


def portable(binary: Path, strip: Path, build_paths: Iterable[str]) -> bytes:
    """The binary without symbols, and with this machine's paths leading nowhere.

    Everything also looks for its libraries relative to itself, so that is safe.
    """
    with tempfile.NamedTemporaryFile() as stripped:
        subprocess.check_call([strip, "--strip-unneeded", "-o", stripped.name, binary])
        data = Path(stripped.name).read_bytes()
    for path in map(str.encode, build_paths):
        data = data.replace(path, b"/dev/null".ljust(len(path), b"/")[: len(path)])
    return data


def files_under(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in folder.rglob("*"):
        if path.is_file():
            yield path.relative_to(folder), path.read_bytes()


def licences(libraries: Iterable[Path], prefix: Path) -> Contents:
    """The licence texts of the conda packages that the libraries came from."""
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
    return contents | {"licenses/INDEX.txt": "".join(index).encode()}


def write_archive(contents: Contents, output: Path) -> None:
    with tarfile.open(output, "w:xz", preset=2) as archive:
        for name, data in sorted(contents.items()):
            entry = tarfile.TarInfo(f"farhand/{name}")
            entry.size = len(data)
            entry.mode = 0o755 if data.startswith(b"\x7fELF") else 0o644
            archive.addfile(entry, io.BytesIO(data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--output", "--prefix", "--cmake"):
        parser.add_argument(option, type=Path, required=True)
    for option in ("--bin", "--lib", "--include"):
        parser.add_argument(option, type=Path, nargs="+", required=True)
    parser.add_argument("--cuda_home", required=True, help="empty if there is none")
    args = parser.parse_args()

    libraries = needed_libraries(args.bin + args.lib, args.prefix)
    binaries = {f"bin/{path.name}": path for path in args.bin}
    binaries |= {f"lib/{path.name}": path for path in args.lib}
    binaries |= {f"lib/{name}": path for name, path in libraries.items()}
    strip = next(args.prefix.glob("bin/*-conda-linux-gnu-strip"))
    build_paths = [path for path in (str(args.prefix), args.cuda_home) if path]

    contents = {name: portable(path, strip, build_paths) for name, path in binaries.items()}
    contents |= {f"include/{path}": path.read_bytes() for path in args.include}
    for name, header in files_under(args.prefix / "include/absl"):
        contents[f"include/absl/{name}"] = header
    contents[f"lib/cmake/farhand/{args.cmake.name}"] = args.cmake.read_bytes()
    contents |= licences(libraries.values(), args.prefix)
    if args.cuda_home:
        contents["licenses/INDEX.txt"] += (
            b"CUDA runtime, linked into libfarhand_cuda.so: https://docs.nvidia.com/cuda/eula/\n"
            b"CUB, Thrust and libcu++, likewise: https://github.com/NVIDIA/cccl/blob/main/LICENSE\n"
        )
        for eula in Path(args.cuda_home).glob("EULA.txt"):
            contents["licenses/cuda/EULA.txt"] = eula.read_bytes()
    write_archive(contents, args.output)


if __name__ == "__main__":
    main()
