"""`resize` on a seeded sweep of large workloads, beside torchvision, to find cliffs."""

from functools import partial

from ..harness.trial import Tables, each
from ..workloads import sweeps
from .resize import resize

TABLES: Tables = {"images": each(partial(resize, all_peers=False), sweeps.images())}
