"""Cuts images into patches on a worker, with the array API functions of einops."""

from einops.array_api import rearrange, reduce

import farhand as fh

with fh.local(workers=1) as session:
    images = fh.ones((8, 3, 224, 224), dtype=fh.float32)
    patches = rearrange(images, "b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16)
    print(patches.shape, reduce(patches, "b n d -> b", "mean"))
    print(f"{session.stats()[0]['bytes_to_clients']} bytes came back")
