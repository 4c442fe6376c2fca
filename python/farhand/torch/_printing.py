"""Prints a tensor with one round trip, where PyTorch would make dozens."""

import torch
from torch import _tensor_str


def _shown_part(tensor: torch.Tensor) -> torch.Tensor:
    """Cuts each long axis down to its two ends, and one element for the dots to stand for."""
    edge = _tensor_str.PRINT_OPTS.edgeitems
    for axis, size in enumerate(tensor.shape):
        if size > 2 * edge + 1:
            ends = [tensor.narrow(axis, 0, edge + 1), tensor.narrow(axis, size - edge, edge)]
            tensor = torch.cat(ends, axis)
    return tensor


def register() -> None:
    format_elements = _tensor_str._tensor_str

    def fetch_and_format(tensor: torch.Tensor, indent: int) -> str:
        if tensor.device.type != "farhand":
            return str(format_elements(tensor, indent))
        if tensor.numel() <= _tensor_str.PRINT_OPTS.threshold:
            return str(format_elements(tensor.cpu(), indent))
        shown = _shown_part(tensor).cpu()
        with _tensor_str.printoptions(threshold=0):
            return str(format_elements(shown, indent))

    _tensor_str._tensor_str = fetch_and_format
