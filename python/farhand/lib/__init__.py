"""What Farhand has of numpy.lib. An installed package keeps its shared libraries here too."""

from . import stride_tricks

__all__ = ["stride_tricks"]
