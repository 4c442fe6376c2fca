"""Workers and clients keep within what the host gives, and give it back."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE, eventually, run_python

MIB = 1 << 20


def status_bytes(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


def sockets(pid):
    return sum(path.is_socket() for path in Path(f"/proc/{pid}/fd").iterdir())


def own_threads():
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    return sum(name.startswith("farhand-") for name in names)


def test_resident_memory_stays_within_the_slack_for_any_mix_of_sizes(start_worker):
    worker = start_worker("--memory_limit=256MiB")
    with fh.connect(worker.address) as session:
        before = status_bytes(worker.process.pid, "VmRSS")
        survivors = []
        for size in (100 << 10, 220 * MIB, 20 << 10, 3 * MIB, 220 * MIB):
            arrays = [fh.ones(size, dtype=fh.int8) for _ in range(220 * MIB // size)]
            session.stats()
            survivors += arrays[1::50]  # So that the heap cannot simply shrink.
            del arrays
        assert status_bytes(worker.process.pid, "VmHWM") - before < (256 + 64) * MIB


def test_reading_a_row_and_then_writing_never_copies_the_array(start_worker):
    worker = start_worker()
    with fh.connect(worker.address):
        x = fh.ones((4096, 2048)).wait()  # 64 MiB.
        before = status_bytes(worker.process.pid, "VmHWM")
        sums = []
        for i in range(100):
            sums.append(fh.sum(x[i]))
            x[i + 1, 0] = i
        assert [float(each) for each in sums] == [2048, *range(2047, 2146)]
        assert status_bytes(worker.process.pid, "VmHWM") - before < 32 * MIB


def square(side):
    return fh.ones((side, side)) + fh.eye(side)


GREEDY = {
    "array": lambda: fh.ones(400 * MIB, dtype=fh.int8),
    "upload": lambda: fh.asarray(np.ones(400 * MIB, np.int8)),
    "small arrays": lambda: [fh.ones(100_000, dtype=fh.int8).wait() for _ in range(9000)].pop(),
    "matmul": lambda: square(1000) @ square(1000),
    "svd": lambda: fh.linalg.svd(square(1400))[1],
    "sort": lambda: fh.argsort(fh.ones((5 * MIB, 2), dtype=fh.int8), 0),
}


@pytest.mark.parametrize("name", GREEDY)
def test_memory_that_the_system_refuses_is_out_of_memory_until_it_is_back(start_worker, name):
    worker = start_worker("--memory_limit=4GiB")
    pid = worker.process.pid
    with fh.connect(worker.address):
        kept = fh.arange(3).wait()
        _, most = limits = resource.prlimit(pid, resource.RLIMIT_AS)
        resource.prlimit(pid, resource.RLIMIT_AS, (status_bytes(pid, "VmSize") + 120 * MIB, most))
        with pytest.raises(fh.OutOfMemory):
            GREEDY[name]().wait(PATIENCE)
        resource.prlimit(pid, resource.RLIMIT_AS, limits)
        GREEDY[name]().wait(PATIENCE)
        assert kept.tolist() == [0, 1, 2]


def test_products_go_on_with_the_buffer_that_openblas_has(start_worker):
    worker = start_worker("--threads=2")
    pid = worker.process.pid
    with fh.connect(worker.address):
        x = fh.ones((600, 600))
        (x @ x).wait()
        _, most = resource.prlimit(pid, resource.RLIMIT_AS)
        resource.prlimit(pid, resource.RLIMIT_AS, (status_bytes(pid, "VmSize") + 100 * MIB, most))
        assert [float((x @ x)[0, 0]) for _ in range(5)] == [600] * 5


def test_close_gives_back_sockets_and_threads_while_arrays_live(start_worker):
    worker = start_worker()
    pids = (worker.process.pid, os.getpid())
    before = [*map(sockets, pids), own_threads()]
    kept = []
    for _ in range(3):
        with fh.connect(worker.address) as session:
            kept += [session, fh.asarray(np.ones(MIB))]
            np.asarray(kept[-1])
    assert eventually(lambda: [*map(sockets, pids), own_threads()] == before)
    with pytest.raises(fh.Error, match="closed"):
        np.asarray(kept[-1] + 1)


def test_removing_a_worker_gives_back_its_sockets(start_worker):
    first, second = start_worker(), start_worker()
    before = sockets(second.process.pid)
    with fh.connect([first.address, second.address]) as session:
        kept = fh.asarray(np.ones(MIB), device=session.devices[1]).wait()
        session.remove_worker(kept.device)
        assert eventually(lambda: sockets(second.process.pid) == before)


def test_close_stops_the_embedded_worker(monkeypatch):
    monkeypatch.setattr(fh._session, "_warned_of_embedding", True)
    before = own_threads()
    with fh.connect() as session:
        kept = fh.ones((300, 300))
        fetched = np.asarray(kept @ kept)
    assert eventually(lambda: own_threads() == before)
    assert fetched[0, 0] == 300
    with pytest.raises(fh.Error, match="closed"):
        session.names()


def test_forking_while_the_embedded_worker_is_in_a_library():
    run_python("""
        import os, farhand as fh
        x = (fh.ones((1200, 1200)) + fh.eye(1200)).wait()
        results = [x @ x, fh.linalg.inv(x)]
        for _ in range(30):
            if (child := os.fork()) == 0:
                os._exit(0)
            os.waitpid(child, 0)
        assert float(results[0][0, 1]) == 1202
        assert abs(float(results[1][0, 1]) + 1 / 1201) < 1e-9
    """)
