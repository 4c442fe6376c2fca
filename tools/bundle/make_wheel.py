"""Packs the Python package, with private copies of the libraries that it needs.

A program may also load other copies of gRPC, Protocol Buffers, Abseil, OpenBLAS or libstdc++.
New file names alone would not keep those apart: a library that was loaded globally takes over
the symbols of later ones, and C++'s static variables are shared even if it was not. So every
symbol that the libraries define is renamed too.
"""

import argparse
import re
import stat
import subprocess
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wheel.wheelfile import WheelFile

from relocation import Contents, binutil, licences, needed_libraries, portable, pytorch_folder

# A process can have only one unwinder, and every host has this one.
FROM_THE_HOST = "libgcc_s.so.1"
# But this library needs arithmetic that older ones lack. It never unwinds, so it gets a copy.
NEEDS_NEWER = "libhwy.so.1"


def private_name(soname: str) -> str:
    return soname.replace("lib", "libfarhand_", 1)


def defined_symbols(libraries: Iterable[Path], prefix: Path) -> set[str]:
    command: list[str | Path] = [binutil(prefix, "nm"), "--dynamic", "--defined-only", *libraries]
    # Those of type A are the names of versions.
    return set(
        re.findall(r"^\w+ [^A] ([^@\n]+)", subprocess.check_output(command, text=True), re.M)
    )


def make_private(binaries: Contents, libraries: dict[str, Path], prefix: Path) -> Contents:
    patchelf = prefix / "bin/patchelf"
    replacements = [
        word for name in libraries for word in ("--replace-needed", name, private_name(name))
    ]
    patched = {}
    with tempfile.TemporaryDirectory() as folder:
        renames, file = Path(folder, "renames"), Path(folder, "binary")
        symbols = sorted(defined_symbols(libraries.values(), prefix))
        renames.write_text("".join(f"{symbol} {symbol}.fh\n" for symbol in symbols))
        for name, data in binaries.items():
            path = Path(name)
            steps: list[list[str | Path]] = [
                ["--rename-dynamic-symbols", renames],
                [*replacements],
                # Unlike a RUNPATH, it comes before LD_LIBRARY_PATH.
                [
                    "--force-rpath",
                    "--set-rpath",
                    "$ORIGIN/lib" if len(path.parts) == 2 else "$ORIGIN/../lib",
                ],
            ]
            if path.parent.name == "lib":
                steps.append(["--set-soname", path.name])
            file.write_bytes(data)
            for step in steps:
                subprocess.check_call([patchelf, *step, file])
            patched[name] = file.read_bytes()
    return patched


def metadata(project: dict[str, Any], version: str, tag: str) -> Contents:
    files = {
        "METADATA": [
            "Metadata-Version: 2.2",
            f"Name: {project['name']}",
            f"Version: {version}",
            f"Summary: {project['description']}",
            f"Requires-Python: {project['requires-python']}",
            *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        ],
        "WHEEL": [
            "Wheel-Version: 1.0",
            "Generator: farhand",
            "Root-Is-Purelib: false",
            f"Tag: {tag}",
        ],
        "entry_points.txt": ["[console_scripts]", *map(" = ".join, project["scripts"].items())],
    }
    return {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in files.items()}


def write_wheel(contents: Contents, info: Contents, output: Path) -> None:
    with WheelFile(output, "w") as wheel:
        contents = contents | {
            f"{wheel.dist_info_path}/{name}": data for name, data in info.items()
        }
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o755 if data.startswith(b"\x7fELF") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            entry.compress_type = zipfile.ZIP_DEFLATED
            wheel.writestr(entry, data)


def main() -> None:
    parser = argparse.ArgumentParser(description="Packs the Python package.")
    for option in ("--output", "--prefix", "--pyproject", "--pocketfft_licence"):
        parser.add_argument(option, type=Path, required=True)
    for option in ("--sources", "--extensions", "--bin", "--lib", "--pytorch"):
        parser.add_argument(option, type=Path, nargs="*", required=True)
    parser.add_argument("--cuda_home", required=True, help="empty if there is none")
    args = parser.parse_args()

    libraries = needed_libraries(args.extensions + args.bin + args.lib, args.prefix)
    runtime = {FROM_THE_HOST: libraries.pop(FROM_THE_HOST)}
    paths = {f"farhand/{path.name}": path for path in args.extensions}
    paths |= {f"farhand/bin/{path.name}": path for path in args.bin}
    paths |= {f"farhand/lib/{path.name}": path for path in args.lib}
    paths |= {f"farhand/lib/{private_name(name)}": path for name, path in libraries.items()}
    binaries = {name: portable(path, args.prefix, args.cuda_home) for name, path in paths.items()}
    contents = {str(path.relative_to("python")): path.read_bytes() for path in args.sources}
    contents |= make_private(binaries, libraries, args.prefix)
    needy, copy = (f"farhand/lib/{private_name(name)}" for name in (NEEDS_NEWER, FROM_THE_HOST))
    pair = {needy: contents[needy], copy: portable(runtime[FROM_THE_HOST], args.prefix, "")}
    contents |= make_private(pair, runtime, args.prefix)
    libraries |= runtime
    for name, data in pytorch_folder(args.pytorch, args.prefix).items():
        contents[f"farhand/{name}"] = data

    _, version, tag = args.output.stem.split("-", 2)
    info = metadata(tomllib.loads(args.pyproject.read_text())["project"], version, tag)
    nanobind = next(args.prefix.glob("lib/python3.*/site-packages/nanobind/__init__.py"))
    info |= licences(
        [*libraries.values(), nanobind.resolve()],
        args.prefix,
        args.cuda_home,
        args.pocketfft_licence,
    )
    write_wheel(contents, info, args.output)


if __name__ == "__main__":
    main()
