"""Neither a session's other work nor another session starves work that could run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE, eventually, total

MIB = 1 << 20


def mebibytes(count, **options):
    return fh.ones(count * MIB, dtype=fh.int8, **options)


def everywhere(value, *shape):
    return fh.broadcast_to(fh.asarray(value), shape)


# Each would run for hours, in little memory.
ENDLESS = {
    "sum": lambda: fh.sum(everywhere(1.0, 10**14)),
    "sum of columns": lambda: fh.sum(everywhere(1.0, 10**11, 1000), axis=0),
    "argmax": lambda: fh.argmax(everywhere(1.0, 10**14)),
    "matmul": lambda: everywhere(1.0, 2, 10**13) @ everywhere(1.0, 10**13, 2),
    "integer matmul": lambda: everywhere(1, 2, 10**13) @ everywhere(1, 10**13, 2),
}


@pytest.mark.parametrize("endless", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_op_starves_nobody_and_ends_with_its_session(start_worker, endless):
    worker = start_worker("--threads=2")
    with fh.connect(worker.address) as light:
        x = fh.ones((300, 300))
        heavy = []
        for _ in range(3):
            session = fh.connect(worker.address)
            heavy.append((session, endless()))
            with pytest.raises(TimeoutError):
                heavy[-1][1].wait(0.05)
        assert float((x @ x + 1).wait(PATIENCE)[0, 0]) == 301
        del x
        for session, _ in heavy:
            session.close()
        assert eventually(lambda: total(light, "bytes_in_use") == 0)


def test_small_indexed_reads_and_writes_do_not_queue_behind_a_long_op(start_worker):
    with fh.connect(start_worker().address):
        endless = ENDLESS["sum"]()
        with pytest.raises(TimeoutError):
            endless.wait(0.05)
        x = fh.zeros(3, dtype=fh.int64)
        x[[1]] += 1
        fh.add.at(x, [2, 2], 1)
        x[x == 0] = 5
        assert x.wait(PATIENCE).tolist() == [5, 1, 2]


def test_a_frozen_peer_holds_up_only_what_depends_on_it(start_worker):
    near, far = start_worker("--memory_limit=64MiB"), start_worker()
    with fh.connect([near.address, far.address]) as session:
        here, there = session.devices
        remote = mebibytes(24, device=there).wait()
        with far.frozen():
            stuck = remote.to_device(here) + 1
            assert int(fh.sum(fh.ones(4, dtype=fh.int8)).wait(PATIENCE)) == 4
            largest = fh.max(mebibytes(20) * 3)  # An assert would keep the temporaries.
            assert int(largest.wait(PATIENCE)) == 3
            assert int(fh.asarray([1] * 100_000).wait(PATIENCE)[-1]) == 1
            with fh.connect(near.address):
                assert int(mebibytes(60).wait(PATIENCE)[-1]) == 1
        assert int(fh.min(stuck)) == 2


def test_more_than_a_window_of_unrelated_ops_gets_past_a_frozen_peer(start_worker):
    near, far = start_worker("--memory_limit=64MiB"), start_worker()
    with fh.connect([near.address, far.address]) as session:
        remote = fh.ones(4, device=session.devices[1]).wait()
        with far.frozen():
            stuck = remote.to_device(session.devices[0])
            large = mebibytes(8) + 1
            count = fh.astype(large[:4], fh.int64)
            for _ in range(20_000):
                count = count + 1
            assert int(count[0]) == 20_002
        assert stuck.tolist() == [1] * 4


def test_sessions_that_fit_step_by_step_fit_pipelined(start_worker):
    addresses = [start_worker("--memory_limit=16MiB").address for _ in range(2)]

    def run(index):
        with fh.connect(addresses) as session:
            x = mebibytes(1, device=session.devices[index % 2])
            for step in range(100):
                x = (x + 1).to_device(session.devices[(index + step + 1) % 2])
            return int(fh.min(x).wait(PATIENCE))

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(run, range(10))) == [101] * 10


@pytest.mark.parametrize(
    "op", [fh.linalg.qr, fh.linalg.svd, fh.linalg.eigh, lambda x: fh.nn.top_k(x, 1)]
)
@pytest.mark.parametrize("kept", [0, 1])
@pytest.mark.parametrize("known", [False, True])
def test_dropping_an_output_of_a_failed_op_harms_no_other_array(op, kept, known):
    with fh.local(1) as own:
        good = fh.arange(3) + 1
        bad = fh.linalg.inv(fh.zeros((2, 2)))
        if known:
            own.stats()  # The worker has seen it fail; the client has not.
        output = op(bad)[kept]
        with pytest.raises(np.linalg.LinAlgError):
            output.wait(PATIENCE)
        del output, bad
        assert total(own, "handles") == 1
        assert good.tolist() == [1, 2, 3]
