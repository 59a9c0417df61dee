"""`torch.ops.tvresize`, and all that torch must be told about those ops."""

from . import migration  # noqa: F401 (first, because it adds to the ops)

# isort: split
from . import autograd, correlate, devices, dtensor, fakes, lazy_views  # noqa: F401 (they register)
