"""Engines start, end and take memory as the docs say, and only for those who may use them."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

import farhand as fh
from conftest import WORKER, eventually, run_python, total
from torch_helpers import DEVICE, WITH_TORCH, engine_pids, is_running, resident_bytes, status_of

MIB = 1 << 20


def floats(size):
    return torch.ones(size // 4, device=DEVICE)


# ---- Who may use PyTorch ----


def test_without_the_flag_an_op_names_it_and_arrays_work(start_worker):
    with fh.connect(start_worker().address):
        with pytest.raises(fh.Error, match="start it with --torch"):
            floats(4)
        assert fh.ones(2).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("python", "words"), [(sys.executable, "needs --token_file"), ("nothing", "not a program")]
)
def test_the_flag_is_refused(python, words):
    command = [WORKER, "--listen=127.0.0.1:0", f"--torch={python}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert words in result.stderr


def test_a_token_suffices(start_worker, tmp_path):
    (tmp_path / "token").write_text("secret")
    worker = start_worker(f"--torch={sys.executable}", f"--token_file={tmp_path / 'token'}")
    with fh.connect(worker.address, token="secret"):
        assert floats(8).sum().item() == 2


def test_others_may_use_local_workers_only_for_arrays():
    with fh.local(1) as own, fh.connect(own.devices[0].address):
        assert fh.ones(2).tolist() == [1, 1]
        with pytest.raises(fh.Unauthenticated, match=r"only for the farhand\.local\(\) session"):
            floats(4)


def test_a_python_without_torch_is_named(start_worker, tmp_path):
    python = tmp_path / "a python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    with fh.connect(start_worker(f"--torch={python}", "--insecure").address):
        with pytest.raises(fh.Unavailable, match="No module named 'torch'"):
            floats(4).item()
        assert fh.ones(2).tolist() == [1, 1]


# ---- The life of an engine ----


def test_each_session_has_one_engine_from_its_first_op_to_its_end(start_worker):
    address = start_worker(*WITH_TORCH).address
    with fh.connect(address):
        torch.farhand.synchronize()
        assert engine_pids(address) == []
        outer = floats(4) + 1
        with fh.connect(address):
            inner = floats(4)
            assert inner.item() + outer.item() == outer.to(DEVICE, copy=True).add(inner).item()
            with pytest.raises(RuntimeError, match="different sessions"):
                inner + outer
            pids = engine_pids(address)
        assert sorted(map(is_running, pids)) == [False, True]
        assert (outer + floats(4)).item() == 3
        with pytest.raises(fh.Error, match="closed"):
            inner + 1
    assert not any(map(is_running, pids))


def start_long_op():
    x = torch.ones(2000, 2000, device=DEVICE)
    x.sum().item()
    return torch.cdist(x.expand(100, -1, -1)[:, :200], x, p=3.3)


def test_closing_the_session_ends_a_busy_engine(start_worker):
    address = start_worker(*WITH_TORCH).address
    with fh.connect(address):
        start_long_op()
        [pid] = engine_pids(address)
    assert not is_running(pid)
    assert eventually(lambda: status_of(address)["devices"][0]["bytes_in_use"] == 0)


def test_a_busy_engine_ends_with_a_killed_daemon(start_worker):
    worker = start_worker(*WITH_TORCH)
    with fh.connect(worker.address):
        result = start_long_op()
        [pid] = engine_pids(worker.address)
        worker.process.kill()
        assert eventually(lambda: not is_running(pid))
        with pytest.raises(fh.Unavailable):
            result.cpu()


def test_a_crash_names_the_op_and_spares_all_else(start_worker):
    address = start_worker(*WITH_TORCH).address
    with fh.connect(address):
        neighbour = floats(4)
        with fh.connect(address) as session:
            array, old = fh.ones(2), torch.rand(2, device=DEVICE)
            lowest = torch.tensor([-(2**63)], device=DEVICE)
            crash = r"engine on /job:worker/task:0 .* signal 8 .* in aten::div"
            with pytest.raises(fh.Unavailable, match=crash):
                torch.div(lowest, -torch.ones_like(lowest), rounding_mode="trunc").item()
            with pytest.raises(fh.Unavailable, match=crash):
                old + 1
            assert array.tolist() == [1, 1]
            assert neighbour.item() == 1
            assert 0 < torch.rand(9, device=DEVICE).sum().item() < 9
            torch.farhand.synchronize()
            del old, lowest
            assert total(session, "bytes_in_use") < 1000


def test_synchronize_raises_the_loss_of_an_idle_engine_once():
    with fh.local(1) as session:
        floats(4).item()
        address = session.devices[0].address
        os.kill(*engine_pids(address), signal.SIGKILL)
        assert eventually(lambda: engine_pids(address) == [])
        with pytest.raises(fh.Unavailable, match="signal 9"):
            torch.farhand.synchronize()
        torch.farhand.synchronize()


def test_an_embedded_engine_ends_with_its_program_though_a_forked_child_lives():
    source = """if True:
        import os, sys, torch, farhand.torch
        torch.ones(1, device="farhand").item()
        tasks = f"/proc/{os.getpid()}/task/"
        print(*(open(f"{tasks}{task}/children").read() for task in os.listdir(tasks)), flush=True)
        os.fork()
        sys.stdin.read()
        os._exit(0)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", source], **pipes) as program:
        engine = int(program.stdout.readline())
        children = Path(f"/proc/{program.pid}/task/{program.pid}/children")
        assert eventually(children.read_text)
        program.kill()
        assert eventually(lambda: not is_running(engine))


def test_a_killed_engine_fails_transfers_to_other_workers():
    with fh.local(2) as session:
        x = floats(4)
        x.item()
        [pid] = engine_pids(session.devices[0].address)
        os.kill(pid, signal.SIGSTOP)
        moved = x.to("farhand:1")
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(fh.Unavailable, match="signal 9"):
            moved.item()


# ---- Waiting ----


def test_a_training_step_waits_for_nothing(start_worker):
    worker = start_worker(*WITH_TORCH)
    with fh.connect(worker.address):
        layers = [torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Dropout()]
        layers += [torch.nn.Flatten(2), torch.nn.Linear(126**2, 8)]
        layers += [torch.nn.TransformerEncoderLayer(8, 2, 16), torch.nn.Flatten()]
        with worker.frozen():
            model = torch.nn.Sequential(*layers).to(DEVICE)
            optimizer = torch.optim.AdamW(model.parameters())
            for _ in range(2):
                images, classes = torch.randn(8, 3, 128, 128), torch.arange(8)
                loss = torch.nn.functional.cross_entropy(
                    model(images.to(DEVICE)), classes.to(DEVICE)
                )
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
        assert loss.item() > 0


def test_ctrl_c_ends_a_wait_and_the_tensor_is_still_usable(start_worker):
    worker = start_worker(*WITH_TORCH)
    with fh.connect(worker.address):
        x = floats(8)
        for wait in (x.cpu, x.nonzero, torch.farhand.synchronize):
            with worker.frozen(), pytest.raises(KeyboardInterrupt):
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                wait()
        assert x.nonzero().tolist() == [[0], [1]]


def test_other_threads_run_while_a_generators_state_is_fetched(start_worker):
    worker = start_worker(*WITH_TORCH)
    with fh.connect(worker.address):
        torch.rand(1, device=DEVICE)
        with worker.frozen():
            threading.Timer(0.1, worker.process.send_signal, [signal.SIGCONT]).start()
            assert len(torch.farhand.get_rng_state()) > 8


def test_threads_share_a_device(session):
    def work(index):
        x = torch.full((3,), float(index), device=f"farhand:{index % 2}", requires_grad=True)
        for _ in range(200):
            (x.to(DEVICE) * 2).square().sum().backward()
        results[index] = x.grad.tolist()

    results = {}
    threads = [threading.Thread(target=work, args=(index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {index: [1600 * index] * 3 for index in range(4)}


# ---- Memory ----


def test_tensors_and_arrays_share_the_limit():
    with fh.local(1, memory_limit=128 * MIB) as session:
        held = floats(80 * MIB)
        assert total(session, "bytes_in_use") == 80 * MIB
        [report] = status_of(session.devices[0].address)["sessions"]
        assert report["bytes"] == 80 * MIB
        assert held.cpu().sum() == 20 * MIB
        with pytest.raises(fh.OutOfMemory):
            fh.ones(60 * MIB, dtype=fh.uint8)[0].tolist()
        # The second has a small result, but needs room while it runs.
        for too_much in (held.neg, held.median):
            with pytest.raises(torch.OutOfMemoryError, match=r"aten::.*--memory_limit"):
                too_much().sum().item()
        assert held[0].item() == 1
        del held, too_much
        array = fh.ones(100 * MIB, dtype=fh.uint8)
        with pytest.raises(fh.OutOfMemory):
            array[0].tolist(), floats(60 * MIB)[0].item()
        del array
        session.stats()
        assert floats(100 * MIB)[0].item() == 1


def test_tensors_and_arrays_that_fit_step_by_step_fit_when_issued_at_once():
    with fh.local(1, memory_limit=256 * MIB):
        for _ in range(6):
            tensor = floats(160 * MIB)
            assert tensor[0].item() == 1
            tensor += 1
            del tensor
            array = fh.ones(40 * MIB, dtype=fh.float32)
            assert array[0].tolist() == 1
            largest = fh.max(array)
            del array
        assert largest.tolist() == 1


def test_a_move_needs_little_more_room_than_its_tensor():
    with fh.local(2, memory_limit=128 * MIB):
        assert floats(112 * MIB).to("farhand:1").max().item() == 1


def test_nothing_grows_over_ten_thousand_steps():
    with fh.local(1) as session:
        model = torch.nn.Linear(4, 4).to(DEVICE)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

        def after(steps):
            for _ in range(steps):
                model(torch.randn(2, 4, device=DEVICE)).square().sum().backward()
                optimizer.step()
                optimizer.zero_grad()
            counts = [total(session, count) for count in ("handles", "bytes_in_use")]
            [engine] = engine_pids(session.devices[0].address)
            return counts, [resident_bytes(pid) for pid in (engine, os.getpid())]

        (counts, sizes), (later_counts, later_sizes) = after(1000), after(10_000)
        assert later_counts == counts
        assert max(later - size for size, later in zip(sizes, later_sizes, strict=True)) < 4 * MIB


# ---- Programs of their own ----


def test_farhand_alone_never_imports_torch():
    run_python("""
        import sys, farhand
        with farhand.local(1):
            farhand.ones(2).tolist()
        assert "torch" not in sys.modules
    """)


def test_a_session_is_implied_and_earlier_backward_passes_do_no_harm():
    result = run_python("""
        import torch
        torch.ones(1, requires_grad=True).backward()
        import farhand.torch
        torch.manual_seed(0)
        torch.ones(1, requires_grad=True).backward()
        assert not farhand._session._open
        x = torch.ones(100_000, device="farhand", requires_grad=True)
        (x * 3).sum().backward()
        assert x.grad.cpu().sum() == 300_000
    """)
    assert "inside this process" in result.stderr


def test_a_forked_child_gets_an_error_and_frees_nothing():
    run_python("""
        import os, torch, farhand, farhand.torch
        with farhand.local(1):
            x = torch.ones(2, device="farhand")
            if os.fork() == 0:
                try:
                    x + 1
                except farhand.Error as error:
                    del x
                    os._exit(0 if "forked" in str(error) else 1)
                os._exit(2)
            assert os.wait()[1] == 0
            assert x.tolist() == [1, 1]
    """)
