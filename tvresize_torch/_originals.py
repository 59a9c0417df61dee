"""The functions that ours stand in for, as they were at import.

A program may put ours in their place, and the calls that we hand on must not come back to us.
"""

from torch.nn.functional import interpolate
from torchvision.transforms.v2.functional import resize, resized_crop

__all__ = ["interpolate", "resize", "resized_crop"]
