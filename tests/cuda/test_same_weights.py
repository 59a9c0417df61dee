"""The GPU works out its own fixed-point weights. They must be the host's, bit for bit."""

import subprocess

import pytest
from support import ROOT


@pytest.mark.gpu
@pytest.mark.soak
def test_every_pair_of_sides_up_to_512(tmp_path):
    import setup_cuda  # needs the build tools

    nvcc, program = f"{next(setup_cuda.toolkits()).home}/bin/nvcc", tmp_path / "same_weights"
    flags = [*setup_cuda.NVCC_FLAGS, "-Icsrc", "-Icsrc/include", "-arch=native"]
    flags += ["-Xcompiler=-fopenmp"]
    sources = ["tests/cuda/same_weights.cu", "csrc/core/axis.cpp"]
    subprocess.run([nvcc, *flags, *sources, "-o", program], cwd=ROOT, check=True)
    lines = subprocess.check_output([program], text=True).splitlines()
    verdicts = dict(line.split(": ") for line in lines)
    assert {"Pillow, lanczos", "Pillow, hamming", "torchvision, bicubic"} < verdicts.keys()
    assert verdicts == dict.fromkeys(verdicts, f"0 of {512 * 512}")
