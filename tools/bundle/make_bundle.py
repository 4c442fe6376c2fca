"""Packs Farhand, and every library it needs but glibc, into a relocatable archive."""

import argparse
import io
import tarfile
from pathlib import Path

from relocation import Contents, files_under, licences, needed_libraries, portable, pytorch_folder


def write_archive(contents: Contents, output: Path) -> None:
    with tarfile.open(output, "w:xz", preset=2) as archive:
        for name, data in sorted(contents.items()):
            entry = tarfile.TarInfo(f"farhand/{name}")
            entry.size = len(data)
            entry.mode = 0o755 if data.startswith(b"\x7fELF") else 0o644
            archive.addfile(entry, io.BytesIO(data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--output", "--prefix", "--cmake", "--pocketfft_licence"):
        parser.add_argument(option, type=Path, required=True)
    for option in ("--bin", "--lib", "--include", "--pytorch"):
        parser.add_argument(option, type=Path, nargs="+", required=True)
    parser.add_argument("--cuda_home", required=True, help="empty if there is none")
    args = parser.parse_args()

    libraries = needed_libraries(args.bin + args.lib, args.prefix)
    binaries = {f"bin/{path.name}": path for path in args.bin}
    binaries |= {f"lib/{path.name}": path for path in args.lib}
    binaries |= {f"lib/{name}": path for name, path in libraries.items()}

    contents = {
        name: portable(path, args.prefix, args.cuda_home) for name, path in binaries.items()
    }
    contents |= pytorch_folder(args.pytorch, args.prefix)
    contents |= {f"include/{path}": path.read_bytes() for path in args.include}
    for name, header in files_under(args.prefix / "include/absl"):
        contents[f"include/absl/{name}"] = header
    contents[f"lib/cmake/farhand/{args.cmake.name}"] = args.cmake.read_bytes()
    contents |= licences(libraries.values(), args.prefix, args.cuda_home, args.pocketfft_licence)
    write_archive(contents, args.output)


if __name__ == "__main__":
    main()
