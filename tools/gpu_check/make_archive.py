"""Packs the GPU check: its script, and the wheel's files in a form that tar alone unpacks."""

import argparse
import io
import tarfile
import zipfile
from pathlib import Path


def add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    entry.mode = 0o755 if data.startswith((b"\x7fELF", b"#!")) else 0o644
    archive.addfile(entry, io.BytesIO(data))


def repacked(wheel: Path) -> bytes:
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(wheel) as files,
        tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive,
    ):
        for name in files.namelist():
            add(archive, name, files.read(name))
    return packed.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--wheel", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    contents = {path.name: path.read_bytes() for path in args.files}
    contents["package.tar.gz"] = repacked(args.wheel)
    with tarfile.open(args.output, "w") as archive:
        for name, data in contents.items():
            add(archive, f"{args.output.stem}/{name}", data)


if __name__ == "__main__":
    main()
