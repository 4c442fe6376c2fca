"""Lets pickle, and torch.save()'s older format, take tensors on the device.

PyTorch writes and reads such a storage through its address, which here leads nowhere.
"""

from typing import Any

import torch


def register() -> None:
    write, read = torch.UntypedStorage._write_file, torch.UntypedStorage._set_from_file

    def write_file(storage: Any, *arguments: object) -> Any:
        return write(storage.cpu() if storage.device.type == "farhand" else storage, *arguments)

    def set_from_file(storage: Any, *arguments: object) -> Any:
        if storage.device.type != "farhand":
            return read(storage, *arguments)
        return storage.copy_(read(torch.UntypedStorage(storage.nbytes()), *arguments))

    torch.UntypedStorage._write_file = write_file
    torch.UntypedStorage._set_from_file = set_from_file
