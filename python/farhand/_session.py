"""Sessions, and which of them new arrays go to."""

import atexit
import math
import operator
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np

from . import _core
from ._core import Array, Device
from ._daemons import TORCH_FOLDER, Daemons, python_with_torch
from ._dtypes import as_dtype
from ._errors import Error
from ._profile import Summary, profile
from ._transfer import upload
from ._types import ArrayLike, DeviceLike

_File: TypeAlias = str | os.PathLike[str]

# Oldest first. A session is open until it is closed, whoever refers to it.
_open: list["Session"] = []
# So that threads imply one session between them. Reentrant, for signal handlers.
_implying = threading.RLock()
_warned_of_embedding = False
_exiting = False
# Each is called when the latest open session, or its list of devices, may have changed.
device_watchers: list[Callable[[], None]] = []


class Session:
    """A connection to some workers, and the scope of the arrays made through it.

    Get one from connect() or local(). Any thread may use it. A `with` block closes it.
    """

    def __init__(self, connection: _core.Connection, daemons: Daemons | None = None) -> None:
        self._connection = connection
        self._daemons = daemons
        self._devices = connection.devices()
        _open.append(self)
        _tell_device_watchers()

    @property
    def devices(self) -> list[Device]:
        """The GPUs and then the CPUs, each worker by worker."""
        return list(self._devices)

    def device(self, name: str, /) -> Device:
        """The first device with every part of a name such as "/task:1/device:GPU:0"."""
        return self._connection.find_device(name)

    def add_worker(self, address: str, /, *, timeout: float | None = 10) -> list[Device]:
        """Makes a worker the session's next task, and returns its devices."""
        added = self._connection.add_worker(address, seconds(timeout))
        self._refresh_devices()
        return added

    def remove_worker(self, device: Device, /) -> None:
        """Lets the worker that has `device` finish its work, then frees its arrays."""
        try:
            self._connection.remove_worker(device)
        finally:
            self._refresh_devices()

    def _refresh_devices(self) -> None:
        self._devices = self._connection.devices()
        _tell_device_watchers()

    def publish(self, name: str, x: ArrayLike, /, *, timeout: float | None = None) -> None:
        """Keeps the present value of `x` on its worker, in memory, for any session to look up.

        It returns once the name is visible, and replaces an older value.
        """
        # A whole array is shared, but a part must not keep the rest alive.
        _core.within(
            seconds(timeout),
            lambda: _core.publish(self._connection, {_as_name(name): _core.copy(self._own(x))}),
        )

    def lookup(self, name: str, /, *, timeout: float | None = None) -> Array:
        """The published array, with no copy. Writes to it change nothing that others see."""
        return _core.within(
            seconds(timeout), lambda: _core.lookup(self._connection, _as_name(name))
        )

    def unpublish(self, name: str, /, *, timeout: float | None = None) -> None:
        """Removes the name. Arrays that were looked up keep their value."""
        _core.within(seconds(timeout), lambda: _core.unpublish(self._connection, _as_name(name)))

    def names(self, *, timeout: float | None = None) -> list[str]:
        """What is published on the session's workers, sorted."""
        return _core.within(seconds(timeout), lambda: _core.names(self._connection))

    def load(
        self,
        path: _File,
        /,
        *,
        device: DeviceLike | None = None,
        keys: Iterable[str] | Callable[[str], bool] | None = None,
        rows: slice | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Has the worker of `device` read a file within its --data_dir.

        A .npy file gives an array. A .safetensors file gives a dict of them, and so does the
        .json index of a sharded checkpoint. `keys` lists those to read, or tells of each key
        whether to. `rows` reads only that slice of each array's first axis.
        """
        parts = None if rows is None else _slice_parts(rows)
        return _core.within(seconds(timeout), lambda: self._load(path, device, keys, parts))

    def _load(
        self,
        path: _File,
        device: DeviceLike | None,
        keys: Iterable[str] | Callable[[str], bool] | None,
        rows: tuple[int, int, int] | None,
    ) -> Any:
        file, place = os.fsencode(path), self._as_device(device)
        if _core.is_npy(file, to_load=True):
            if keys is not None:
                raise ValueError(f"{path!r} has no keys; only .safetensors files do")
            return _core.load(self._connection, file, place, None, rows)[""]
        if callable(keys):
            keys = filter(keys, _core.keys_of(self._connection, file, place))
        elif isinstance(keys, str):
            keys = [keys]
        chosen = None if keys is None else list(map(_as_name, keys))
        return _core.load(self._connection, file, place, chosen, rows)

    def save(
        self,
        path: _File,
        x: ArrayLike | Mapping[str, ArrayLike],
        /,
        *,
        timeout: float | None = None,
    ) -> None:
        """Has a worker write an array as .npy, or a dict as .safetensors, within its --data_dir.

        It is the worker of the array, or of the first by key. The file is replaced in one step.
        """
        file = os.fsencode(path)
        if _core.is_npy(file, to_load=False) == isinstance(x, Mapping):
            raise TypeError(f"{path!r}: .npy takes one array, and .safetensors a dict of them")
        named = x if isinstance(x, Mapping) else {"": x}

        def upload_and_save() -> None:
            arrays = {_as_name(key): self._own(array) for key, array in named.items()}
            _core.save(self._connection, file, arrays)

        _core.within(seconds(timeout), upload_and_save)

    def call(
        self, op: str, /, *inputs: ArrayLike, device: DeviceLike | None = None, **attrs: object
    ) -> Any:
        """Issues an op by name, such as a worker's custom one. Several outputs come as a tuple.

        An attribute is a number, a dtype, or a list of integers.
        """
        place = None if device is None and inputs else self._as_device(device)
        arrays = [self._own(x, place) for x in inputs]
        return _core.apply(op, *arrays, device=place, **{k: _as_attr(v) for k, v in attrs.items()})

    def stats(self, *, timeout: float | None = None) -> list[dict[str, Any]]:
        """Each worker's counts, once it has done all that this session has issued.

        A dead worker's entry has only "address" and "error".
        """
        workers = self._connection.stats(seconds(timeout))
        if self not in _open:
            raise Error("the session is closed")
        return workers

    def profile(
        self, path: _File, /, *, timeout: float | None = None
    ) -> AbstractContextManager[Summary]:
        """Records the session's ops, transfers and waits within a `with` block.

        The block's end waits up to `timeout` for that work, and writes a Chrome trace, which
        Perfetto opens, to `path` on this host. Then print what `as` gave, for a summary.
        """
        return profile(self._connection, os.fspath(path), seconds(timeout))

    def close(self) -> None:
        """Frees the session's arrays. Later use of it or of them raises Error."""
        with suppress(ValueError):
            _open.remove(self)
        try:
            _tell_device_watchers()
            self._connection.close()
        finally:
            if self._daemons is not None:
                self._daemons.stop()

    def _as_device(self, device: DeviceLike | None) -> Device:
        if device is None:
            return self._devices[0]
        return self.device(device) if isinstance(device, str) else as_device(device)

    def _own(self, x: ArrayLike, device: Device | None = None) -> Array:
        return x if isinstance(x, Array) else upload(x, None, self._as_device(device))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        addresses = list(dict.fromkeys(device.address for device in self._devices))
        return f"<farhand.Session {addresses}{'' if self in _open else ', closed'}>"


def _tell_device_watchers() -> None:
    if not _core.is_forked_child():
        for watcher in device_watchers:
            watcher()


def _as_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name is a string, not {type(name).__name__}")
    name.encode()  # Refuses a lone surrogate.
    return name


def _slice_parts(rows: object) -> tuple[int, int, int]:
    """The start, stop and step, with None filled in, and each clipped to 64 bits."""
    if not isinstance(rows, slice):
        raise TypeError(f"rows is a slice, such as slice(0, 100), not {type(rows).__name__}")
    most = (1 << 63) - 1

    def clipped(part: SupportsIndex | None, default: int) -> int:
        return default if part is None else max(-most, min(operator.index(part), most))

    return clipped(rows.start, 0), clipped(rows.stop, most), clipped(rows.step, 1)


def _as_attr(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return tuple(value)
    return value if value is None or isinstance(value, int | float | complex) else as_dtype(value)


def connect(
    addresses: Iterable[str] | str | None = None,
    *,
    token: str | None = None,
    timeout: float | None = 10,
    token_file: _File | None = None,
    tls_ca: _File | None = None,
    tls_cert: _File | None = None,
    tls_key: _File | None = None,
) -> Session:
    """Opens a session with the workers at HOST:PORT addresses, in a list or one string.

    For "ssh://[USER@]HOST[:PORT][?FLAG=VALUE&...]", it starts a worker on that host through ssh,
    and stops it when the session closes.

    With no addresses it reads FARHAND_WORKERS, else TF_CONFIG, else the Slurm allocation, and
    failing those runs one worker inside this process. It keeps trying for `timeout` seconds. A
    credential that is not given comes from FARHAND_TOKEN, FARHAND_TLS_CA and so on.
    """
    if addresses is None and not _core.environment_names_workers():
        return _embedded()
    if isinstance(addresses, str):
        addresses = _core.split_addresses(addresses)
    listed = None if addresses is None else list(addresses)
    # The extension's own TypeError would quote the token.
    if not all(isinstance(text, str) for text in (*(listed or ()), token or "")):
        raise TypeError("the addresses and the token must be strings")
    if not (token or "").isascii():
        raise ValueError("the token must be ASCII")
    files = [None if f is None else os.fsdecode(f) for f in (token_file, tls_ca, tls_cert, tls_key)]
    return Session(_core.Connection.remote(listed, seconds(timeout), token, *files))


def local(
    workers: int = 2, *, memory_limit: int | str | None = None, data_dir: _File | None = None
) -> Session:
    """Starts workers on this host, and opens a session that stops them when it closes.

    `memory_limit` is for each device: bytes, or a size such as "4GiB". `data_dir` is the
    folder for load() and save(). If torch is installed, the workers run PyTorch ops, for this
    session alone.
    """
    if operator.index(workers) < 1:
        raise ValueError(f"a session needs at least one worker, not {workers}")
    daemons = Daemons()
    try:
        flags = [] if memory_limit is None else [f"--memory_limit={memory_limit}"]
        flags += [] if data_dir is None else [f"--data_dir={os.fsdecode(data_dir)}"]
        flags += [f"--torch={python}"] if (python := python_with_torch()) else []
        addresses = daemons.start(workers, flags)
        return Session(_core.Connection.local(addresses, daemons.torch_secrets), daemons)
    except BaseException:
        daemons.stop()
        raise


def _embedded() -> Session:
    global _warned_of_embedding
    if not _warned_of_embedding:
        _warned_of_embedding = True
        warnings.warn(
            "Farhand runs a worker inside this process, as it was given none; "
            "call farhand.connect() with addresses, or set FARHAND_WORKERS",
            stacklevel=3,
        )
    return Session(_core.Connection.embedded(os.fsencode(python_with_torch()), bytes(TORCH_FOLDER)))


def current() -> Session:
    """The latest open session; if there is none, connect() is implied."""
    for latest in _open[-1:]:
        return latest
    if _exiting:
        raise Error("the program is exiting, and has closed its sessions")
    with _implying:
        return next(iter(_open[-1:]), None) or connect()


def as_device(device: DeviceLike | None) -> Device:
    if isinstance(device, Device):
        return device
    if device is None:
        return current()._devices[0]
    if not isinstance(device, str):
        raise TypeError(f"a device is a Device or its name, not {type(device).__name__}")
    return current().device(device)


def seconds(timeout: float | None) -> float:
    if timeout is not None and math.isnan(timeout):
        raise ValueError("the timeout is NaN")
    return math.inf if timeout is None else float(timeout)


@atexit.register
def _close_all() -> None:
    global _exiting
    _exiting = True
    for session in _open[::-1]:
        session.close()


def _unlock_in_child() -> None:
    global _implying
    _implying = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
