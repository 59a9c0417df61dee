"""What `make` asks of the build."""

import os
import re
import subprocess

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("gpus", "variables", "expected"),
    [
        ([], {}, "0/"),
        (["9.0"], {}, "/"),
        ([], {"TVRESIZE_CUDA": "1"}, "1/"),
        ([], {"TORCH_CUDA_ARCH_LIST": "7.5 9.0"}, "/7.5 9.0"),
        (["9.0"], {"TORCH_CUDA_ARCH_LIST": "8.0"}, "/8.0"),
        (["9.0"], {"TVRESIZE_CUDA": "0"}, "0/"),
    ],
    ids=str,
)
def test_no_gpu_means_no_kernels_unless_told(write_script, set_gpus, gpus, variables, expected):
    set_gpus(*gpus)
    python = write_script("python", 'printf "$TVRESIZE_CUDA/$TORCH_CUDA_ARCH_LIST"')
    command = ["make", "build", "VENV=", f"PYTHON={python}"]
    seen = subprocess.check_output(command, cwd=ROOT, env={**os.environ, **variables}, text=True)
    assert seen == expected


def test_the_demo_installs_only_what_it_needs(tmp_path, set_gpus):
    set_gpus()
    command = ["make", "--dry-run", "demo", f"VENV={tmp_path}"]
    steps = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.findall(r"--group (\w+)", steps) == ["build"]
