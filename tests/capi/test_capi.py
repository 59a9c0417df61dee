"""The C API: from a C program that knows nothing of torch, and through `tvresize_torch.capi`."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import DATA, ROOT, reference
from support.tensors import DTYPES, INTERPOLATIONS, describe, noise

import tvresize_torch as tvr
from tvresize_torch import capi

PACKAGE = Path(tvr.__file__).parent
LINEAR = capi.Interpolation.LINEAR
MODES = {interpolation: mode for mode, interpolation in INTERPOLATIONS.items()}


def submit(call, requirements, device, *args):
    """Calls with a workspace of exactly the queried size, and checks the bytes after it."""
    memory = torch.full([requirements.size + 64], 0xA5, dtype=torch.uint8, device=device)
    assert memory.data_ptr() % requirements.alignment == 0
    stream = torch.cuda.current_stream().cuda_stream if device == "cuda" else 0
    call(*args, workspace=capi.Workspace(memory.data_ptr(), requirements.size), stream=stream)
    assert (memory[requirements.size :] == 0xA5).all()


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        *(
            pytest.param(name, PACKAGE / "include", id=name)
            for name in ["contract", "request", "wrong_metadata", "jpeg", "augment"]
        ),
        pytest.param("contract", DATA / "include_0.1", id="the first release's header"),
    ],
)
def test_a_c_program_that_links_the_library_alone(tmp_path, name, headers):
    program, library = tmp_path / name, PACKAGE / "lib"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{headers}"]
    link = [f"-L{library}", "-ltvresize", f"-Wl,-rpath,{library}"]
    source = ROOT / "tests" / "c" / f"{name}.c"
    subprocess.run(["cc", *flags, source, *link, "-o", program], check=True)
    run = subprocess.run([program], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    loaded = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    names = [line.split()[0] for line in loaded.splitlines()]
    assert "libtvresize.so" in names
    assert not [each for each in names if "torch" in each or "python" in each or "cuda" in each]


@pytest.mark.parametrize("layout", ["HWC", "NHWC", "CHW", "NCHW"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_tensors_with_padded_strides(device, layout, dtype):
    def padded(height, width, seed):
        extents = {"N": 2, "C": 3, "H": height, "W": width}
        shape = [extents[dim] for dim in layout]
        whole = noise([extent + 1 for extent in shape], dtype, device, seed)
        return whole[tuple(slice(extent) for extent in shape)]

    resizer, src = capi.Resizer(), padded(41, 70, 0)
    for interpolation, mode in MODES.items():
        dst = padded(29, 90, 1)
        needs = resizer.resize_workspace(2, 41, 70, 29, 90, 3, interpolation, True)
        images = describe(src, layout), describe(dst, layout)
        submit(resizer.resize, needs, device, *images, interpolation, True)
        planar = [t.movedim(-1, -3) if layout.endswith("C") else t for t in (dst, src)]
        reference.assert_resized(*planar, mode, True)


@pytest.mark.parametrize("interpolation", MODES)
def test_a_batch_of_mixed_sizes_and_layouts(device, interpolation):
    sizes = [(50, 70, 20, 30), (1, 1, 9, 9), (33, 44, 33, 44), (16, 300, 40, 41)]
    sources = [noise((3, h, w), torch.uint8, device) for h, w, _, _ in sizes]
    targets = [noise((3, h, w), torch.uint8, device) for _, _, h, w in sizes]

    def batch(images):
        return [
            describe(images[0].permute(1, 2, 0), "HWC"),
            *(describe(i, "CHW") for i in images[1:]),
        ]

    resizer = capi.Resizer()
    needs = resizer.resize_batch_workspace(*zip(*sizes, strict=True), 3, interpolation, True)
    submit(resizer.resize_batch, needs, device, batch(sources), batch(targets), interpolation, True)
    for source, target in zip(sources, targets, strict=True):
        reference.assert_resized(target, source, MODES[interpolation], True)


def test_an_empty_batch_needs_nothing():
    resizer = capi.Resizer()
    assert resizer.resize_batch_workspace([], [], [], [], 3, LINEAR, True).size == 0
    assert resizer.resize_batch([], [], LINEAR, True) is None


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([torch.ones(3, 8, 8, dtype=torch.float16)], "image 1: in: dtype is float16"),
        ([torch.ones(4, 8, 8)], "image 1: in: has 4 channels"),
        ([], "out holds 2 images but in holds 1"),
    ],
)
def test_a_mixed_batch_is_refused_before_any_write(device, second, message):
    sources = [t.to(device) for t in (torch.ones(3, 8, 8), *second)]
    targets = [torch.zeros_like(t[:, :4, :4]) for t in (sources[0], sources[-1])]
    batches = ([describe(t, "CHW") for t in side] for side in (sources, targets))
    with pytest.raises(ValueError, match=message):
        capi.Resizer().resize_batch(*batches, LINEAR, True)
    assert not any(target.any() for target in targets)


def test_shape_and_strides_must_suit_the_layout():
    with pytest.raises(ValueError, match="needs 4 values"):
        describe(torch.zeros(3, 8, 8), "NCHW")


def test_importing_and_cpu_work_leave_cuda_alone():
    script = """
import ctypes, torch, tvresize_torch as tvr
tvr.resize(torch.zeros(3, 8, 8), 4)
assert not torch.cuda.is_initialized()
try:
    driver = ctypes.CDLL("libcuda.so.1")
except OSError:
    driver = None
# The library has a CUDA runtime of its own, of which torch knows nothing.
assert driver is None or driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_module_prints_what_the_build_contains():
    command = [sys.executable, "-m", "tvresize_torch"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    report = {label: value.strip() for label, value in (line.split(":", 1) for line in lines)}
    assert report["CUDA kernels"] == (capi.cuda_architectures() or "none (CPU-only build)")
    assert Path(report["C header"]).is_file()
    assert Path(report["C library"]).is_file()
