"""Makes Farhand's workers devices of PyTorch.

    import torch, farhand, farhand.torch

    with farhand.connect(["gpu1:7070", "gpu2:7070"]):
        y = torch.ones(3, device="farhand:0").to("farhand:1")

`farhand:N` is `session.devices[N]` of the latest open session. The import also adds the module
`torch.farhand`, which is to these devices what `torch.cuda` is to GPUs.
"""

from . import _registration
from ._arrays import from_array, to_array

__all__ = ["from_array", "to_array"]

_registration.register()
