"""load() of a sharded checkpoint, through its index."""

import json
import os
import re
import resource

import numpy as np
import pytest
from safetensors.numpy import save_file

import farhand as fh
from conftest import assert_same, eventually, total

INDEX = "model.safetensors.index.json"
SHARDS = {
    "one.safetensors": {"embed": np.arange(12.0).reshape(6, 2), "h.0.重み": np.arange(3)},
    "two.safetensors": {"h.1.w": np.arange(8, dtype="f2").reshape(4, 2)},
    "more/three.safetensors": {"head": np.ones((5, 0), "?"), "weight_map": np.arange(2)},
}
TENSORS = {key: array for tensors in SHARDS.values() for key, array in tensors.items()}
WEIGHT_MAP = {key: name for name, tensors in SHARDS.items() for key in tensors}


def write_index(folder, weight_map):
    text = json.dumps({"metadata": {"total_size": 1}, "weight_map": weight_map}, indent=2)
    (folder / INDEX).write_text(text + "\n")


def write_checkpoint(folder, shards):
    for name, tensors in shards.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        save_file(tensors, folder / name, metadata={"format": "pt"})
    write_index(folder, {key: name for name, tensors in shards.items() for key in tensors})


@pytest.fixture
def folder(tmp_path):
    write_checkpoint(tmp_path / "data", SHARDS)
    return tmp_path / "data"


@pytest.fixture
def worker(start_worker, folder):
    return start_worker(f"--data_dir={folder}", "--memory_limit=16MiB")


@pytest.fixture
def session(worker, folder):
    """Each test must leave no tensor on the worker, and no file open."""

    def open_files():
        with os.scandir(f"/proc/{worker.process.pid}/fd") as descriptors:
            targets = [os.path.realpath(descriptor) for descriptor in descriptors]
        return [target for target in targets if target.startswith(str(folder.parent))]

    with fh.connect(worker.address) as opened:
        yield opened
        assert (total(opened, "handles"), total(opened, "bytes_in_use")) == (0, 0)
        assert eventually(lambda: open_files() == [])


def assert_loads(loaded, expected):
    assert loaded.keys() == expected.keys()
    for key, array in expected.items():
        assert_same(loaded[key], array)


def test_an_index_gives_every_tensor_and_spares_the_client(session):
    loaded = session.load(INDEX)
    assert total(session, "bytes_to_clients") == total(session, "bytes_from_clients") == 0
    assert_loads(loaded, TENSORS)


def test_keys_need_only_their_own_shards(session, folder):
    (folder / "two.safetensors").unlink()
    (folder / "more/three.safetensors").write_text("damaged")
    offered = []
    for keys in (["embed", "embed"], "embed", lambda key: offered.append(key) or key == "embed"):
        assert_loads(session.load(INDEX, keys=keys), {"embed": TENSORS["embed"]})
    assert sorted(offered) == sorted(TENSORS)
    assert session.load(INDEX, keys=[]) == session.load(INDEX, keys=lambda key: False) == {}
    for keys in (["embed", "absent"], ["absent"]):
        with pytest.raises(fh.NotFound, match=f'{INDEX}.*no tensor "absent"'):
            session.load(INDEX, keys=keys)
    with pytest.raises(ValueError, match="over 4096 bytes"):
        session.load(INDEX, keys=["k" * (3 << 20)])


def test_rows_apply_to_each_chosen_tensor(session):
    rows, keys = slice(1, -1), ["embed", "h.1.w"]
    assert_loads(session.load(INDEX, rows=rows), {k: x[rows] for k, x in TENSORS.items()})
    assert_loads(session.load(INDEX, keys=keys, rows=rows), {k: TENSORS[k][rows] for k in keys})


def test_the_index_decides_which_tensors_count(session, folder):
    stale = {"embed": np.zeros(1), "unlisted": np.zeros(1)}
    save_file(SHARDS["two.safetensors"] | stale, folder / "two.safetensors")
    assert_loads(session.load(INDEX), TENSORS)
    with pytest.raises(fh.NotFound, match='no tensor "unlisted"'):
        session.load(INDEX, keys=["unlisted"])
    write_index(folder, {})
    assert session.load(INDEX) == {}


def test_a_bad_shard_is_named_with_the_cause(session, folder):
    shard, named = folder / "two.safetensors", f'"{INDEX}": shard "two.safetensors": '
    os.truncate(shard, shard.stat().st_size - 1)
    with pytest.raises(ValueError, match=named + "truncated"):
        session.load(INDEX)
    save_file({"other": np.zeros(1)}, shard)
    with pytest.raises(fh.NotFound, match=named + 'it has no tensor "h.1.w"'):
        session.load(INDEX)
    save_file({"h.1.w": np.zeros(17 << 20, "u1")}, shard)
    with pytest.raises(fh.OutOfMemory, match=f"{INDEX}.*17.0 MiB"):
        session.load(INDEX)
    shard.unlink()
    (folder / "more/three.safetensors").unlink()
    with pytest.raises(fh.NotFound, match=named + ".*No such file"):
        session.load(INDEX)


def test_an_unsupported_dtype_matters_only_if_it_is_chosen(session, folder):
    shard = folder / "more/three.safetensors"
    shard.write_bytes(shard.read_bytes().replace(b'"BOOL"', b'"F4"  '))
    with pytest.raises(ValueError, match=f'{INDEX}.*"head".*"F4"'):
        session.load(INDEX)
    assert session.load(INDEX, keys=lambda key: key != "head").keys() == TENSORS.keys() - {"head"}


def test_a_hugging_face_cache_loads_through_its_links(session, folder):
    blobs, snapshot = folder / "models--a--b/blobs", folder / "models--a--b/snapshots/5e1f"
    blobs.mkdir(parents=True)
    (snapshot / "more").mkdir(parents=True)
    for number, name in enumerate([INDEX, *SHARDS]):
        blob = (folder / name).rename(blobs / f"c0ffee{number}")
        (snapshot / name).symlink_to(os.path.relpath(blob, (snapshot / name).parent))
    assert_loads(session.load((snapshot / INDEX).relative_to(folder)), TENSORS)


def test_shards_obey_the_rules_for_paths(session, folder):
    outside = folder.parent / "outside.safetensors"
    save_file({"embed": np.zeros(1)}, outside)
    (folder / "link.safetensors").symlink_to(outside)
    (folder / "door").symlink_to(folder.parent)
    os.mkfifo(folder / "pipe.safetensors")
    causes = {
        "../../outside.safetensors": "leads outside",
        "../link.safetensors": "leads outside",
        "../door/outside.safetensors": "leads outside",
        str(outside): "absolute",
        "/three.safetensors": "absolute",
        "three.safetensors\0.safetensors": "not a valid path",
        "s" * 5000: "not a valid path",
        "../pipe.safetensors": "not a regular file",
        "pytorch_model-00001-of-00002.bin": "only .safetensors",
        INDEX: "only .safetensors",
        "": "only .safetensors",
    }
    for name, cause in causes.items():
        write_index(folder / "more", {"embed": name})
        with pytest.raises(ValueError, match=f'shard "{re.escape(name[:17])}.*{cause}'):
            session.load(f"more/{INDEX}")
    write_index(folder / "more", {"embed": "../one.safetensors"})
    assert_loads(session.load(f"more/{INDEX}"), {"embed": TENSORS["embed"]})


def test_the_index_obeys_the_rules_for_paths(session, folder):
    write_index(folder.parent, {})
    (folder / "link.json").symlink_to(folder.parent / INDEX)
    for path in (f"../{INDEX}", folder / INDEX, "link.json"):
        with pytest.raises(ValueError, match="outside the worker's --data_dir"):
            session.load(path)
    with pytest.raises(fh.NotFound, match=r"absent\.json"):
        session.load("absent.json")
    with pytest.raises(ValueError, match=r"suffix must be \.npy or \.safetensors"):
        session.save(INDEX, {})


def test_an_index_reads_the_same_however_it_was_saved(session, folder):
    extras = {"weight_map": {"x": 1}, "list": [{"weight_map": None}, [], -1.5e3, True]}
    index = {"metadata": extras, "weight_map": WEIGHT_MAP, "after": {"embed": "no"}, "v": "1"}
    tabbed = json.dumps(index, indent="\t", ensure_ascii=False)
    texts = [json.dumps({"weight_map": WEIGHT_MAP}), "\ufeff" + tabbed.replace("\n", "\r\n")]
    for text in [*texts, f"\n {tabbed} \n\n"]:
        (folder / "model.safetensors.index.fp16.json").write_bytes(text.encode())
        assert_loads(session.load("model.safetensors.index.fp16.json"), TENSORS)


def test_a_bad_index_is_named_with_the_cause(session, folder):
    causes = {
        b"": "not JSON",
        b"version https://git-lfs.github.com/spec/v1": "not JSON",
        b'{"weight_map": {"embed": "one.safetensors"': "not JSON",
        b'{"weight_map": {}} {}': "not JSON",
        b'{"weight_map": {"\xff": "one.safetensors"}}': "not JSON in UTF-8",
        '{"weight_map": {}}'.encode("utf-16"): "not JSON in UTF-8",
        b'{"metadata":' + b"[" * 1_000_000: "not JSON",
        b"[]": "not a JSON object",
        b'"weight_map"': "not a JSON object",
        b'{"model_type": "gpt2", "metadata": {"weight_map": {}}}': 'no "weight_map"',
        b'{"weight_map": []}': "must be an object",
        b'{"weight_map": "one.safetensors"}': "must be an object",
        b'{"weight_map": {"a": null}}': 'shard of "a" must be',
        b'{"weight_map": {"a": ["one.safetensors"]}}': 'shard of "a" must be',
        b'{"weight_map": {"a": {"b": "one.safetensors"}}}': 'shard of "a" must be',
        b'{"weight_map": {"a": "one.safetensors", "a": "two.safetensors"}}': '"a" is listed twice',
        b'{"weight_map": {}, "weight_map": {}}': '"weight_map" is listed twice',
        b'{"weight_map": {"%s": "one.safetensors"}}' % (b"k" * 4097): "over 4096 bytes",
    }
    for content, cause in causes.items():
        (folder / INDEX).write_bytes(content)
        for keys in (None, bool):
            with pytest.raises(ValueError, match=f'"{INDEX}": .*{cause}'):
                session.load(INDEX, keys=keys)


def test_an_index_past_a_limit_is_refused(session, folder):
    os.truncate(folder / INDEX, 100_000_001)
    with pytest.raises(ValueError, match="above the limit of 100000000"):
        session.load(INDEX)
    entries = ",".join(f'"{i}":""' for i in range(2_000_001))
    (folder / INDEX).write_text('{"weight_map":{' + entries + "}}")
    with pytest.raises(ValueError, match="over 2000000 tensors"):
        session.load(INDEX)


def test_there_may_be_more_shards_than_descriptors(session, worker, folder):
    shards = {f"{i}.safetensors": {f"{i}.{c}": np.full(2, i) for c in "ab"} for i in range(400)}
    write_checkpoint(folder, shards)
    most = len(os.listdir(f"/proc/{worker.process.pid}/fd")) + 24
    resource.prlimit(worker.process.pid, resource.RLIMIT_NOFILE, (most, most))
    assert_loads(session.load(INDEX), {k: x for part in shards.values() for k, x in part.items()})
