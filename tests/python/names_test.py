"""Names, from Python and from the command line."""

import json
import os
import pty
import resource
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import farhand as fh
from conftest import PATIENCE, assert_same, run_python, total

CLI = os.path.abspath("tools/farhand")


@pytest.fixture
def session():
    with fh.local(2, memory_limit="8MiB") as opened:
        yield opened


@pytest.fixture
def addresses(session):
    return [worker["address"] for worker in session.stats()]


@pytest.fixture
def cli(addresses, tmp_path):
    def run(*arguments, status=0, **given):
        command = [CLI, *arguments, "--workers=" + ",".join(addresses)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": PATIENCE}
        result = subprocess.run(command, cwd=tmp_path, text=True, **options | given)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def test_writes_never_reach_a_published_value(session):
    x = fh.zeros(1 << 18)
    session.publish("x", x)
    reader = session.lookup("x")
    x[0] = 1
    reader[1] = 2
    session.publish("view", x[:4:-2][-2:])
    assert_same(session.lookup("x")[:2], [0.0, 0.0])
    assert_same(session.lookup("view"), [0.0, 0.0])
    assert session.names() == ["view", "x"]
    session.unpublish("x")
    with pytest.raises(fh.NotFound, match='"x"'):
        session.lookup("x")
    assert_same(reader[:2], [0.0, 2.0])


def test_a_published_part_does_not_keep_the_whole(session):
    session.publish("row", fh.zeros((1000, 4))[0])
    assert total(session, "bytes_in_use") == 32


@pytest.mark.parametrize("variable", ["FARHAND_WORKERS", "TF_CONFIG", "SLURM_JOB_NODELIST"])
def test_another_program_finds_the_workers_and_the_name(session, addresses, variable):
    session.publish("é", fh.arange(3, device="/task:1"))
    host, port = addresses[1].split(":")
    value = {
        "FARHAND_WORKERS": f" grpc://{addresses[0]}, {addresses[1]},",
        "TF_CONFIG": json.dumps({"cluster": {"worker": addresses}}),
        "SLURM_JOB_NODELIST": host[:-1] + "[1-1]",
    }[variable]
    program = "import farhand as fh; print(fh.connect().lookup('é').tolist())"
    assert run_python(program, FARHAND_PORT=port, **{variable: value}).stdout == "[0, 1, 2]\n"


def test_a_bad_variable_is_no_reason_to_run_embedded(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", '{"cluster": {"worker": ["a:b"]}}')
    with pytest.raises(ValueError, match=r'TF_CONFIG.*"a:b"'):
        fh.connect()


def test_put_ls_get_and_rm(cli, session, tmp_path):
    arrays = {"a": np.arange(1 << 18), "b\x1b[2J": np.ones((2, 0), np.float16)}
    save_file(arrays, tmp_path / "in.safetensors")
    np.save(tmp_path / "in.npy", np.eye(2, 3).T)
    cli("put", "model", "in.npy")
    cli("put", "model", "in.safetensors", "--device=/task:1")
    cli("put", "eye", "in.npy")
    listed = json.loads(cli("ls", "--json"))
    assert [(row["name"], row["shape"], row["device"][12:18]) for row in listed] == [
        ("eye", [3, 2], "task:0"),
        ("model/a", [1 << 18], "task:1"),
        ("model/b\x1b[2J", [2, 0], "task:1"),
    ]
    assert "\x1b" not in cli("ls")
    assert cli("ls", "--device=/task:0").split()[:2] == ["eye", "float64(3,"]

    cli("get", "eye", "out.npy")
    cli("get", "model", "out.safetensors")
    np.testing.assert_equal(np.load(tmp_path / "out.npy"), np.eye(3, 2))
    np.testing.assert_equal(load_file(tmp_path / "out.safetensors"), arrays)
    cli("rm", "model")
    assert session.names() == ["eye"]
    assert '"mod"' in cli("rm", "mod", status=1)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def test_a_failed_put_or_get_changes_nothing(cli, session, tmp_path):
    save_file({"a": np.ones(4), "b": np.ones(2 << 20)}, tmp_path / "large.safetensors")
    assert "out of memory" in cli("put", "m", "large.safetensors", status=1)
    assert "missing.npy" in cli("put", "m", "missing.npy", status=1)
    assert "NAME FILE" in cli("put", "m", status=1)
    assert session.names() == []
    assert total(session, "bytes_in_use") == 0

    (tmp_path / "old.npy").write_text("old")
    session.publish("x", fh.zeros(1000))
    assert '"m"' in cli("get", "m", "old.npy", status=1)
    assert "too large" in cli("get", "x", "old.npy", status=1, preexec_fn=limit_file_size)
    assert (tmp_path / "old.npy").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["large.safetensors", "old.npy"]


def test_progress_shows_on_a_terminal(cli, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(1 << 18))
    screen, terminal = pty.openpty()
    cli("put", "x", "x.npy", stderr=terminal)
    os.close(terminal)
    with open(screen, "rb") as shown:
        assert b"100%  2.0 MiB of 2.0 MiB" in shown.readline()
