"""Workers that a session starts through ssh."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from ssh_hosts import USER, Host, processes

import farhand as fh
from conftest import PATIENCE, WORKER, eventually, run_python, total

MIB = 1 << 20


@pytest.fixture
def bare(tmp_path, monkeypatch):
    with Host(tmp_path).running() as host:
        monkeypatch.setenv("FARHAND_SSH", host.ssh)
        yield host


@pytest.fixture
def lab(bare):
    bare.install_worker()
    return bare


def trade(session, size=9 * MIB):
    """Sends an array to the first worker, the second and back."""
    data = np.random.default_rng(0).integers(0, 200, size, np.uint8)
    near, far = session.devices
    moved = (fh.asarray(data, device=near) + 1).to_device(far) + 1
    np.testing.assert_array_equal(np.asarray(moved), data + 2)
    return size


def test_workers_trade_directly_and_stop_with_the_session(lab):
    addresses = ["ssh://lab", f"ssh://{USER}@127.0.0.1:{lab.port}"]
    with fh.connect(addresses) as session:
        assert [device.address for device in session.devices] == addresses
        assert trade(session) == total(session, "bytes_to_peers")
        assert len(lab.workers()) == 2
    assert eventually(lambda: not lab.workers())
    assert not lab.cache.exists()


def test_a_worker_is_copied_once_and_runs_pytorch(bare, capfd):
    bare.add_script("farhand-worker", "echo 'unexpected argument' >&2; exit 1")
    bare.add_script("python3", f'exec {sys.executable} "$@"')
    result = run_python("""
        import torch, farhand, farhand.torch
        with farhand.connect("ssh://lab, ssh://lab"):
            print((torch.ones(2, device="farhand:0").to("farhand:1") * 3).tolist())
    """)
    assert result.stdout == "[3.0, 3.0]\n"
    assert result.stderr.count("Copying Farhand to lab") == 1
    (copy,) = bare.cache.iterdir()

    with fh.connect("ssh://lab"):
        (pid,) = bare.workers()
        assert os.readlink(f"/proc/{pid}/exe") == str(copy / "bin/farhand-worker")
    assert "Copying" not in capfd.readouterr().err


def test_a_damaged_copy_is_replaced_and_a_terminal_shows_a_bar(bare):
    fh.connect("ssh://lab").close()
    (copy,) = bare.cache.iterdir()
    next(copy.glob("lib/*grpc.so*")).unlink()
    screen, terminal = pty.openpty()
    program = "import farhand; farhand.connect('ssh://lab'); print(farhand.ones(1).tolist())"
    with subprocess.Popen([sys.executable, "-c", program], stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert b"Copying Farhand to lab: [##########] 100%" in shown
    assert b"[1.0]" in shown
    assert list(bare.cache.glob("worker-*")) == [copy]


def test_flags_arrive_as_text(lab):
    folder = lab.home / "a b;$(touch hit)`touch hit`'\"&%é\n"
    folder.mkdir()
    escaped = folder.name.replace("%", "%25").replace("&", "%26")
    with fh.connect([f"ssh://lab?data_dir=~/{escaped}&memory_limit=32MiB"]) as session:
        assert session.devices[0].memory_limit == 32 * MIB
        session.save("x.npy", fh.arange(3))
    assert np.load(folder / "x.npy").tolist() == [0, 1, 2]
    assert not (lab.home / "hit").exists()


def test_the_users_configuration_counts_and_a_chatty_login_does_no_harm(lab):
    (lab.home / ".bashrc").write_text("printf 'Welcome!\\nNo newline'")
    lab.configure("RequestTTY force", "RemoteCommand tmux attach")
    with fh.connect(["ssh://behind", "ssh://lab"]) as session:
        trade(session)


def test_the_environment_and_the_command_line_take_the_same_addresses(lab, monkeypatch):
    monkeypatch.setenv("FARHAND_WORKERS", "ssh://lab?memory_limit=1GiB,ssh://nobody@lab")
    command = [WORKER.with_name("farhand"), "status", "--json"]
    up, down = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    assert up["address"] == "ssh://lab" and "error" not in up
    assert "Permission denied" in down["error"]
    monkeypatch.setenv("FARHAND_WORKERS", "ssh://lab?memory_limit=1GiB")
    with fh.connect() as session:
        assert session.devices[0].memory_limit == 1 << 30


def test_workers_that_cannot_reach_each_other_go_through_the_client(lab):
    with fh.connect(["ssh://lab", "ssh://lab?advertise=127.0.0.1:1"]) as session:
        trade(session)
        assert total(session, "bytes_to_peers") == 0


def test_it_joins_and_leaves_a_session_of_lasting_workers(lab, start_worker, capfd):
    with fh.connect(start_worker().address) as session:
        (added,) = session.add_worker("ssh://lab")
        trade(session)
        session.remove_worker(added)
        assert eventually(lambda: not lab.workers())
    assert "cannot reach" not in capfd.readouterr().err


def test_only_the_session_has_the_credentials(lab, capfd):
    with fh.connect("ssh://lab?listen=127.0.0.1:" + (port := free_port())):
        everything = b"".join(b"".join(texts) for texts in processes().values())
        with pytest.raises(fh.Unavailable):
            fh.connect(f"127.0.0.1:{port}", timeout=0.5)
    everything += lab.log.read_bytes() + capfd.readouterr().err.encode()
    for start_of_key in (b"-----BEGIN", b"LS0tLS1CRUdJT"):  # The second is in Base64.
        assert start_of_key not in everything
    assert list(lab.home.iterdir()) == []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def start_client(address):
    program = f"""if True:
        import sys, time, farhand as fh
        fh.connect("{address}")
        x = fh.ones(1).wait()
        try:
            print("connected", flush=True)
            time.sleep({PATIENCE})
        except KeyboardInterrupt:
            sys.stdin.readline()
            print((x + 1).tolist())
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    client = subprocess.Popen([sys.executable, "-c", program], **pipes, start_new_session=True)
    assert client.stdout.readline() == b"connected\n"
    return client


@pytest.mark.parametrize(("fate", "lease"), [(signal.SIGKILL, "1h"), (signal.SIGSTOP, "2s")])
def test_the_worker_stops_if_the_client_is_killed_or_silent(lab, fate, lease):
    with start_client(f"ssh://lab?lease={lease}") as client:
        try:
            assert len(lab.workers()) == 1
            client.send_signal(fate)
            assert eventually(lambda: not lab.workers())
        finally:
            client.kill()


@pytest.mark.parametrize("shared", [False, True])
def test_ctrl_c_leaves_the_session_open(lab, shared, monkeypatch):
    if shared:
        monkeypatch.chdir(lab.folder)  # A socket's path must be short.
        lab.configure("ControlMaster auto", "ControlPath master", "ControlPersist 5")
        subprocess.check_call(f"{lab.ssh} lab true </dev/null >/dev/null 2>&1", shell=True)
    with start_client("ssh://lab") as client:
        os.killpg(client.pid, signal.SIGINT)
        assert client.communicate(b"\n", timeout=PATIENCE)[0] == b"[2.0]\n"
    if shared:
        subprocess.run(f"{lab.ssh} -O exit lab", shell=True, check=False)


def test_a_slow_link_loses_nothing(lab):
    relay = [sys.executable, "tools/bench/slow_link.py", f"127.0.0.1:{lab.port}", "--rate=1e6"]
    with subprocess.Popen(relay, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as link:
        port = link.stdout.readline().strip().rpartition(":")[2]
        lab.configure(f"HostKeyAlias [127.0.0.1]:{lab.port}")
        # What ssh alone would queue takes this link a whole lease.
        with fh.connect(f"ssh://lab:{port}?lease=2s"):
            data = np.random.default_rng(0).integers(0, 256, 5 * MIB, np.uint8)
            np.testing.assert_array_equal(np.asarray(fh.asarray(data)), data)
