"""Runs the real build on a few tiny sources, which stand in for csrc/."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT

import setup_cuda

EXPORT = 'extern "C" __attribute__((visibility("default")))'
SOURCES = {
    "csrc/include/tvresize.h": f"{EXPORT} int tvr_value();",
    "csrc/core/value.h": "#define VALUE 1",
    "csrc/core/value.cpp": """#include "core/value.h"
        #include "tvresize.h"
        int hidden() { return VALUE; }
        int tvr_value() { return hidden(); }""",
    "csrc/core/step.cuh": "#define STEP 1",
    "csrc/core/value.cu": '#include "step.cuh"\n__global__ void step(int* x) { *x += STEP; }',
    "csrc/torch/ops.cpp": '#include "tvresize.h"\nint op() { return tvr_value(); }',
    "csrc/python/module.cpp": '#include "tvresize.h"\nint bound() { return tvr_value(); }',
    "tvresize_torch/__init__.py": "",
    "tvresize_torch/_version.py": '__version__ = "0"',
}
LIBRARY, OPS = "tvresize_torch/lib/libtvresize.so", "tvresize_torch/lib/libtvresize_ops.so"
MODULE = f"tvresize_torch/_C{sysconfig.get_config_var('EXT_SUFFIX')}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name, text in SOURCES.items():
        path = tmp_path / "a project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    monkeypatch.chdir(tmp_path / "a project")
    for name in ["setup.py", "setup_cuda.py", "pyproject.toml", "Makefile", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, name)


def make(python=sys.executable, succeeds=True, **variables):
    command = ["make", "build", "VENV=", f"PYTHON={python}"]
    environment = {**os.environ, "TVRESIZE_CUDA": "0", **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def compiled(output):
    return sorted(re.sub(r"^\[\d+/\d+\] ", "", line) for line in output.splitlines())


def read_elf(option, binary):
    return subprocess.check_output(["readelf", "--wide", option, binary], text=True)


def needs(binary):
    """The libraries that it loads, apart from the compiler's own."""
    names = re.findall(r"NEEDED.*\[lib([\w+]+)", read_elf("--dynamic", binary))
    return set(names) - {"c", "m", "dl", "rt", "pthread", "stdc++", "gcc_s"}


def test_what_each_binary_links_and_shows():
    make()
    assert needs(LIBRARY) == set()
    assert needs(MODULE) == {"tvresize"}
    assert {"tvresize", "torch"} <= needs(OPS) <= {"tvresize", "torch", "torch_cpu", "c10"}
    assert re.findall(r"R(?:UN)?PATH.*\[(.*)\]", read_elf("--dynamic", OPS)) == ["$ORIGIN"]
    assert re.findall("tvr_value|hidden", read_elf("--dyn-syms", LIBRARY)) == ["tvr_value"]
    assert ".debug_info" not in read_elf("--sections", LIBRARY)
    assert os.listdir("tvresize_torch/include") == ["tvresize.h"]


def test_a_rebuild_compiles_what_changed_and_prints_a_line_for_each():
    everything = ["csrc/core/value.cpp", "csrc/python/module.cpp", "csrc/torch/ops.cpp"]
    assert compiled(make()) == everything
    assert make() == ""
    Path("csrc/core/value.h").write_text("#define VALUE 2\n")
    assert compiled(make()) == ["csrc/core/value.cpp"]
    script = f"import ctypes; print(ctypes.CDLL('{LIBRARY}').tvr_value())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"


def test_a_failure_shows_the_command_with_our_flags_after_the_users():
    Path("csrc/core/value.cpp").write_text("void function(int spare) {}\n")
    user = {"CXX": "ccache c++ -DA", "CPPFLAGS": "-DB", "CXXFLAGS": "-ffp-contract=fast"}
    output = make(succeeds=False, TVRESIZE_WERROR="1", **user)
    assert re.search("-DA -DB -ffp-contract=fast .*-ffp-contract=off", output)
    assert re.search("error: unused parameter .spare", output)
    assert "Traceback" not in output


@pytest.mark.parametrize(
    "version", ["cuda='11.8'", "cuda=None", "cuda=None, hip='7.1', rocm='7.1'"], ids=str
)
def test_the_kernels_build_and_rebuild_under_any_torch(tmp_path, write_script, version):
    if not any(setup_cuda.toolkits()):
        pytest.skip("needs nvcc")
    script = f"""import runpy, sys, torch
vars(torch.version).update({version})
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name='__main__')"""
    python = write_script("python", f'exec {sys.executable} -c "{script}" "$@"')
    variables = {"TVRESIZE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": "8.0", "ROCM_HOME": str(tmp_path)}
    assert "csrc/core/value.cu" in compiled(make(python, **variables))
    assert ".nv_fatbin" in read_elf("--sections", LIBRARY)
    assert needs(LIBRARY) == set()
    Path("csrc/core/step.cuh").write_text("#define STEP 2\n")
    assert re.findall(r"csrc/.*", make(python, **variables)) == ["csrc/core/value.cu"]


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_get_one_message(monkeypatch, system):
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(SystemExit, match=f"needs Linux, not {system}"):
        runpy.run_path("setup.py")
