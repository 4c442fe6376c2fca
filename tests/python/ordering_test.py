"""A call ends by its timeout, and one that was given up never undoes a later one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE

BRIEF = 0.05
WINDOW = 16_384  # Ops.
HOST = np.ones(100_000)
CALLS = {
    "wait for a view": lambda s, x, far: x[0].wait(BRIEF),
    "publish a view": lambda s, x, far: s.publish("a", x[0], timeout=BRIEF),
    "publish from the host": lambda s, x, far: s.publish("a", HOST, timeout=BRIEF),
    "save a view": lambda s, x, far: s.save("a.npy", x.T, timeout=BRIEF),
    "save from the host": lambda s, x, far: s.save("a.npy", HOST, timeout=BRIEF),
    "save from two": lambda s, x, far: s.save("a.safetensors", {"a": x, "b": far}, timeout=BRIEF),
    "load": lambda s, x, far: s.load("there.npy", timeout=BRIEF),
    "lookup": lambda s, x, far: s.lookup("there", timeout=BRIEF),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("obstacle", ["frozen worker", "full window"])
def test_one_timeout_covers_the_whole_call(start_worker, tmp_path, call, obstacle):
    first = start_worker(f"--data_dir={tmp_path}")
    with ThreadPoolExecutor(1) as pool, fh.connect([first.address, start_worker().address]) as s:
        x, far = fh.ones((4, 4)).wait(), fh.ones(4, device=s.devices[1]).wait()
        s.publish("there", x)
        s.save("there.npy", x)
        s.stats()
        with first.frozen():
            kept = [-x for _ in range(WINDOW if obstacle == "full window" else 0)]
            assert isinstance(pool.submit(call, s, x, far).exception(PATIENCE / 4), TimeoutError)
        assert all(float(each[0, 0]) == -1 for each in kept[-1:])


@pytest.mark.parametrize("same_session", [True, False])
def test_a_save_that_was_given_up_never_replaces_a_later_one(tmp_path, same_session):
    with fh.local(1, data_dir=tmp_path) as first:
        old = fh.ones(8 << 20).wait()
        second = first if same_session else fh.connect(first.stats()[0]["address"])
        for attempt in range(12):  # Each gives up at another stage of writing.
            with suppress(TimeoutError):
                first.save("a.npy", old, timeout=0.002 * 1.6**attempt)
            second.save("a.npy", np.asarray([attempt]))
            first.stats()
            assert np.load(tmp_path / "a.npy").tolist() == [attempt]
        second.close()


def test_touching_a_file_does_not_void_its_save(start_worker, tmp_path):
    home, far = start_worker(f"--data_dir={tmp_path}"), start_worker()
    with ThreadPoolExecutor(1) as pool, fh.connect([home.address, far.address]) as session:
        remote = fh.arange(3, device=session.devices[1]).wait()
        with far.frozen():
            saving = pool.submit(session.save, "a.npy", remote.to_device(session.devices[0]))
            with pytest.raises(TimeoutError):
                saving.result(0.3)
            (tmp_path / "a.npy").touch()
        saving.result(PATIENCE)
        assert np.load(tmp_path / "a.npy").tolist() == [0, 1, 2]


def test_a_publish_that_was_given_up_never_replaces_a_later_one(start_worker):
    slow, other = start_worker(), start_worker()
    with fh.connect([other.address, slow.address]) as first, fh.connect(other.address) as second:
        here, there = first.devices
        old = fh.ones(4, device=there).wait()
        with slow.frozen():
            with pytest.raises(TimeoutError):
                first.publish("a", old.to_device(here), timeout=BRIEF)
            with pytest.raises(TimeoutError):
                first.publish("a", old, timeout=BRIEF)
            second.publish("a", np.zeros(1))
        first.stats()
        assert first.lookup("a").tolist() == second.lookup("a").tolist() == [0]


def test_a_name_is_listed_and_found_while_it_moves(start_worker):
    addresses = [start_worker().address for _ in range(3)]
    done = threading.Event()

    def move(session):
        values = [fh.full(1, 7, device=device) for device in session.devices]
        while not done.is_set():
            for value in values:
                session.publish("moving", value)

    with fh.connect(addresses) as writer, fh.connect(addresses) as reader:
        writer.publish("moving", np.asarray([7]))
        with ThreadPoolExecutor(1) as pool:
            moving = pool.submit(move, writer)
            try:
                for _ in range(1000):
                    assert reader.names() == ["moving"]
                    assert reader.lookup("moving").tolist() == [7]
            finally:
                done.set()
            moving.result()
