import itertools
import json
import os
import re
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import farhand as fh
from conftest import assert_same, total

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]
SHAPES = [(), (0, 3), (2, 3, 4)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data dir")


@pytest.fixture(scope="module")
def session(folder):
    with fh.local(1, data_dir=folder, memory_limit="64MiB") as opened:
        yield opened


def sample(dtype, shape):
    return np.asarray(np.random.default_rng(1).uniform(0, 99, shape)).astype(dtype)


def safetensors_bytes(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(begin, end, dtype="U8"):
    return {"dtype": dtype, "shape": [end - begin], "data_offsets": [begin, end]}


def test_npy_loads_in_every_version_and_order(session, folder):
    cases = [*itertools.product([*DTYPES, "c16"], SHAPES), ("f8", (700, 900))]
    for (dtype, shape), version, order, endian in itertools.product(cases, (1, 2, 3), "CF", "<>"):
        array = sample(dtype, shape)
        with open(folder / "données.npy", "wb") as file:
            stored = array.astype(array.dtype.newbyteorder(endian), order=order)
            np.lib.format.write_array(file, stored, version=(version, 0))
        assert_same(session.load("données.npy"), array)


def test_safetensors_go_both_ways_with_the_package(session, folder):
    arrays = {f'{d} {s} "重み"\n': sample(d, s) for d, s in itertools.product(DTYPES, SHAPES)}
    arrays[""] = sample(fh.bfloat16, (3,))
    for tensors in (arrays, {}):
        save_file(tensors, folder / "theirs.safetensors", metadata={"format": "pt", "ü": "{["})
        loaded = session.load(Path("theirs.safetensors"))
        session.save("ours.safetensors", loaded)
        returned = load_file(folder / "ours.safetensors")
        assert loaded.keys() == returned.keys() == tensors.keys()
        for key, array in returned.items():
            assert_same(loaded[key], tensors[key])
            assert_same(loaded[key], array)


def test_keys_read_only_their_share(session, folder):
    header = {"a": entry(0, 2), "new": entry(2, 3, "F8_E4M3"), "huge": entry(3, 3 + (1 << 30))}
    (folder / "parts.safetensors").write_bytes(start := safetensors_bytes(header, b"\1\2\3"))
    os.truncate(folder / "parts.safetensors", len(start) + (1 << 30))
    before = total(session, "bytes_in_use")
    for keys in (["a", "a"], "a", lambda key: len(key) == 1):
        [(key, array)] = session.load("parts.safetensors", keys=keys).items()
        assert (key, array.tolist()) == ("a", [1, 2])
    del array
    with pytest.raises(fh.NotFound, match=r'parts.safetensors.*no tensor "b"'):
        session.load("parts.safetensors", keys=["a", "b"])
    with pytest.raises(ValueError, match=r'"new".*F8_E4M3'):
        session.load("parts.safetensors")
    with pytest.raises(fh.OutOfMemory, match=r"parts.safetensors.*1.0 GiB"):
        session.load("parts.safetensors", keys=["a", "huge"])
    assert total(session, "bytes_in_use") == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "truncated"),
        (b"version https://git-lfs", "above the limit"),
        (struct.pack("<Q", 99) + b"{}", "truncated: the header"),
        (safetensors_bytes(b"{"), "not JSON"),
        (safetensors_bytes(b"[" * 9999), "not a JSON object"),
        (safetensors_bytes(b'{"a":{"shape":' + b"[" * 9999), "too long"),
        (safetensors_bytes(b'{"\xff":1}'), "not JSON"),
        (safetensors_bytes({"a": 1}), "shape"),
        (safetensors_bytes({"a": entry(0, 4)}, b"abc"), 'truncated: tensor "a"'),
        (safetensors_bytes({"a": entry(0, 2), "b": entry(1, 3)}, b"abc"), '"b" overlaps "a"'),
        (safetensors_bytes({"a": entry(1, 3)}, b"abc"), "gap"),
        (safetensors_bytes({"a": entry(0, 2)}, b"abc"), "follow the last"),
        (safetensors_bytes({"a": entry(0, 3, "F32")}, b"abc"), "takes 12 bytes"),
        (safetensors_bytes({"a": entry(0, 3) | {"shape": [-3]}}, b"abc"), "from 0 up"),
        (safetensors_bytes({"a": entry(0, 0) | {"shape": [1 << 62] * 2}}), "too large"),
        (safetensors_bytes(b'{"a":%s,"a":1}' % json.dumps(entry(0, 0)).encode()), "twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_with_the_cause(session, folder, content, cause):
    (folder / "bad.safetensors").write_bytes(content)
    with pytest.raises(fh.Error, match=f'"bad.safetensors": .*{cause}'):
        session.load("bad.safetensors")


def test_only_files_of_numbers_are_read(session, folder):
    np.save(folder / "objects.npy", np.array([{}], object))
    os.mkfifo(folder / "pipe.npy")
    for name, cause in {"objects.npy": "pickled", "pipe.npy": "regular", "x.pt": "suffix"}.items():
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            session.load(name)
    with pytest.raises(fh.NotFound, match=r"missing\.npy"):
        session.load("missing.npy")


def test_paths_cannot_leave_the_folder(session, folder, tmp_path):
    np.save(tmp_path / "secret.npy", [1])
    (folder / "door").symlink_to(tmp_path)
    (folder / "link.npy").symlink_to(tmp_path / "secret.npy")
    (folder / "dangling.npy").symlink_to(tmp_path / "new.npy")
    climb = os.path.relpath(tmp_path / "secret.npy", folder)
    ways = [climb, tmp_path / "secret.npy", "door/secret.npy", "door/new.npy", "link.npy"]
    for path in [*ways, "dangling.npy", f"nowhere/../{climb}", "nowhere/../door/secret.npy"]:
        for attempt in (session.load, lambda path: session.save(path, [2])):
            with pytest.raises(fh.Error, match=re.escape(str(path))):
                attempt(path)
    assert os.listdir(tmp_path) == ["secret.npy"]
    assert np.load(tmp_path / "secret.npy") == [1]


def test_links_within_the_folder_are_followed(session, folder):
    (folder / "blobs").mkdir()
    (folder / "snapshot").mkdir()
    session.save("blobs/1.npy", [7])
    (folder / "snapshot/model.npy").symlink_to("../blobs/1.npy")
    assert_same(session.load("./snapshot/model.npy"), [7])


def test_a_failed_save_leaves_the_old_file(session, folder):
    session.save("old.npy", [1])
    with pytest.raises(IndexError):
        session.save("old.npy", fh.take(fh.zeros(1), fh.asarray([5]) + 0))
    with pytest.raises(ValueError, match="bfloat16"):
        session.save("old.npy", fh.zeros(1, dtype=fh.bfloat16))
    with pytest.raises(TypeError, match="dict"):
        session.save("old.npy", {"a": [2]})
    with pytest.raises(ValueError, match="complex128"):
        session.save("old.safetensors", {"a": [2j]})
    assert np.load(folder / "old.npy") == [1]
    assert list(folder.glob(".*")) == []


def test_without_a_data_dir_both_are_refused():
    with fh.local(1) as session:
        for attempt in (session.load, lambda path: session.save(path, [1])):
            with pytest.raises(fh.Error, match=r"x\.npy.*--data_dir"):
                attempt("x.npy")


def test_memory_peaks_at_the_size_of_the_tensors(start_worker, folder):
    np.save(folder / "large.npy", np.zeros((4096, 4096), ">f4", order="F"))
    worker = start_worker(f"--data_dir={folder}")

    def peak():
        status = Path(f"/proc/{worker.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10

    with fh.connect(worker.address) as session:
        before = peak()
        session.load("large.npy", device="/cpu:0")
        assert 60 << 20 < peak() - before < 72 << 20


def test_a_part_of_a_fortran_array_costs_only_its_own_size(session, folder):
    array = np.asfortranarray(sample("f4", (3000, 3001)))
    np.save(folder / "fortran.npy", array)
    assert_same(session.load("fortran.npy")[1, :4], array[1, :4])


def test_a_file_size_limit_fails_the_save_and_not_the_worker(start_worker, tmp_path):
    worker = start_worker(f"--data_dir={tmp_path}")
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    with fh.connect(worker.address) as session:
        with pytest.raises(fh.Error, match=r"x\.npy.*too large"):
            session.save("x.npy", fh.zeros(1000))
        session.save("y.npy", fh.zeros(10))
    assert os.listdir(tmp_path) == ["y.npy"]
