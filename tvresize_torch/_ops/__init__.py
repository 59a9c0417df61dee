"""`torch.ops.tvresize`, and all that torch must be told about those ops."""

from . import autograd, correlate, devices, dtensor, fakes, lazy_views, migration  # noqa: F401
