"""What goes wrong with ssh:// addresses, and what the user is told."""

import os
import signal
import socket

import pytest
from ssh_hosts import Host, new_key

import farhand as fh
from conftest import PATIENCE, eventually, run_python


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with Host(tmp_path).running() as host:
        monkeypatch.setenv("FARHAND_SSH", host.ssh)
        yield host


def test_a_failed_login_quotes_ssh_and_stops_the_other_workers(lab):
    lab.install_worker()
    with pytest.raises(fh.Unavailable, match=r"ssh://eve@lab: cannot log in.*Permission denied"):
        fh.connect(["ssh://lab", "ssh://eve@lab"])
    assert eventually(lambda: not lab.workers())


@pytest.mark.parametrize("known", ["no key", "another key"])
def test_host_keys_are_checked(lab, known):
    other = f"[127.0.0.1]:{lab.port} {new_key(lab.folder / 'other_key')}"
    lab.known_hosts.write_text(before := other if known == "another key" else "")
    with pytest.raises(fh.Unavailable, match="Host key verification failed"):
        fh.connect("ssh://lab")
    assert lab.known_hosts.read_text() == before


def test_a_missing_ssh_is_named(monkeypatch):
    monkeypatch.setenv("FARHAND_SSH", "no-such-ssh -v")
    with pytest.raises(fh.Unavailable, match=r"no-such-ssh.*No such file"):
        fh.connect("ssh://lab")


def test_a_wrong_platform_is_named(lab):
    lab.add_script("uname", "echo Darwin arm64")
    with pytest.raises(fh.Unavailable, match="x86-64 Linux, and this host is Darwin arm64"):
        fh.connect("ssh://lab")


def test_a_failed_copy_says_why_and_leaves_nothing(lab):
    lab.add_script("tar", "echo 'tar: Disk quota exceeded' >&2; exit 2")
    with pytest.raises(fh.Unavailable, match=r"cannot install.*Disk quota exceeded"):
        fh.connect("ssh://lab")
    assert eventually(lambda: not any(lab.cache.iterdir()))


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("memory_limit=lots", "expected a size"),
        ("colour=red", 'no flag "colour"'),
        ("torch=/no/python", '"/no/python" is not a program'),
    ],
)
def test_the_workers_own_complaint_is_quoted(lab, flag, cause):
    lab.install_worker()
    with pytest.raises(fh.Unavailable, match=f"farhand-worker did not start.*{cause}"):
        fh.connect(f"ssh://lab?{flag}")


def test_a_host_that_never_answers_times_out_or_is_interrupted(lab):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        result = run_python(
            """
            import os, signal, sys, farhand as fh
            os.setsid()  # On a terminal, it would wait for a person to type.
            try:
                fh.connect(sys.argv[1], timeout=0.3)
            except TimeoutError as error:
                print(error)
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                fh.connect(sys.argv[1], timeout=None)
            except KeyboardInterrupt:
                print("interrupted")
            """,
            f"ssh://127.0.0.1:{mute.getsockname()[1]}",
        )
    assert "cannot log in: no answer from ssh within 300ms" in result.stdout
    assert result.stdout.endswith("\ninterrupted\n")


def test_a_dead_worker_fails_its_arrays_and_no_others(lab):
    lab.install_worker()
    with fh.connect("ssh://lab") as session:
        doomed, (pid,) = fh.ones(2).wait(), lab.workers()
        (other,) = session.add_worker("ssh://lab")
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(fh.Unavailable, match="ssh://lab"):
            (doomed + 1).wait(PATIENCE)
        assert fh.ones(1, device=other).tolist() == [1]
