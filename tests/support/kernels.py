"""Which kernels there are here, and the way to force or ban one."""

import contextlib
import os
from pathlib import Path

from tvresize_torch import _C
from tvresize_torch._inputs.decoding import by_kernels

# Whether tests/emulator sends CPU tensors through the CUDA back end.
EMULATED = "libemulator" in os.environ.get("LD_PRELOAD", "")
if EMULATED:  # the CPU then stands for a GPU
    by_kernels.missing_kernels = lambda device: None

# For `probe`. A small job on the GPU then gets the kernels that a large one would.
AS_LARGE = "cuda.tables"

# The instruction sets of the CPU back end that this processor has, from worst to best.
_CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
_NEEDS = {
    "portable": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512_vnni": {"avx512bw", "avx512_vnni"},
}
CPU_SETS = [name for name, flags in _NEEDS.items() if flags <= _CPU_FLAGS]


@contextlib.contextmanager
def probe(force="", *, ban=""):
    """Yields a set that ends up naming the kernels that ran.

    `force` names one to prefer. Or `ban` names a GPU family to do without, or "cuda.small" for the
    direct kernels' one-launch form.
    """
    assert not (force and ban)
    ran = set()
    _C.probe_begin(f"-{ban}" if ban else force)
    try:
        yield ran
        ran.update(_C.probe_ran().split())
    finally:
        _C.probe_begin(None)
