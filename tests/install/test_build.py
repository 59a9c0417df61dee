"""The build's choices of toolkit and architectures, its output, and what `make` asks of it."""

import importlib
import os
import platform
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import native_build
from native_build import binaries, cuda

ROOT = Path(native_build.__file__).parents[1]
KNOWN = {
    "12.0": [70, 75, 80, 86, 87, 89, 90],
    "12.4": [70, 75, 80, 86, 87, 89, 90],
    "12.8": [70, 75, 80, 86, 87, 89, 90, 100, 101, 120],
    "13.0": [75, 80, 86, 87, 88, 89, 90, 100, 110, 103, 120, 121],
}
STEERING = ["TVRESIZE_CUDA", "TORCH_CUDA_ARCH_LIST", "CUDA_HOME", "CXX", "CXXFLAGS"]
OUTER_MAKE = ["MAKEFLAGS", "MAKELEVEL"]


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in STEERING + OUTER_MAKE:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def set_gpus(tmp_path, monkeypatch):
    def install(*capabilities):
        listing = "".join(f"GPU {i}: card\\n" for i in range(len(capabilities)))
        answer = "".join(f"{each}\\n" for each in capabilities)
        body = f'case $1 in --list-gpus) printf "{listing}";; *) printf "{answer}";; esac'
        write_script(tmp_path / "bin/nvidia-smi", body)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    return install


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """The toolkit's release and the architectures that an imagined machine gets, or None."""

    def nvcc(release):
        codes = " ".join(f"sm_{number}" for number in KNOWN[release])
        body = f'case $1 in --version) echo "release {release},";; --list*) echo {codes};; esac'
        return write_script(tmp_path / release / "bin/nvcc", body)

    def decide(toolkits=("13.0",), driver=None, torch=None, machine="x86_64", **variables):
        monkeypatch.setattr(cuda, "compilers", lambda: [nvcc(each) for each in toolkits])
        monkeypatch.setattr(cuda, "driver_major", lambda: driver)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        chosen = cuda.plan(torch or {"cuda": "13.2"})
        return chosen and (chosen.toolkit.home.name, " ".join(map(str, chosen.targets)))

    return decide


@pytest.mark.parametrize(
    ("release", "machine", "expected"),
    [
        ("13.0", "x86_64", "7.5 8.0 9.0 10.0 12.0+PTX"),
        ("12.4", "x86_64", "7.5 8.0 9.0+PTX"),
        ("13.0", "aarch64", "7.5 8.0 8.7 9.0 10.0 11.0 12.0+PTX"),
        ("12.8", "aarch64", "7.5 8.0 8.7 9.0 10.0 10.1 12.0+PTX"),
        ("12.4", "aarch64", "7.5 8.0 8.7 9.0+PTX"),
    ],
)
def test_the_default_covers_every_gpu_that_the_toolkit_knows(plan, release, machine, expected):
    assert plan([release], machine=machine) == (release, expected)


@pytest.mark.parametrize(
    ("release", "asked", "expected", "warning"),
    [
        ("13.0", "Ampere", "8.0 8.6+PTX", None),
        ("13.0", "Turing;Ampere+Tegra 9.0a", "7.5+PTX 8.7 9.0a", None),
        ("13.0", "9.0;Hopper;9.0", "9.0+PTX", None),
        ("13.0", "7.0;8.0", "8.0", "dropping architecture 7.0"),
        ("12.4", "7.0;8.0", "8.0", "dropping architecture 7.0"),
        ("13.0", "Pascal", "7.5+PTX", "dropping architecture 6.1+PTX"),
        ("12.4", "8.0 12.0", "8.0 9.0+PTX", "does not know architecture 12.0"),
    ],
)
def test_an_inherited_list_of_architectures(plan, capsys, release, asked, expected, warning):
    assert plan([release], TORCH_CUDA_ARCH_LIST=asked) == (release, expected)
    *warnings, _ = capsys.readouterr().err.splitlines()
    assert warning in warnings[-1] if warning else not warnings


def test_native_means_the_gpus_at_hand(plan, set_gpus):
    set_gpus("9.0", "6.1", "8.6", "9.0")
    assert plan(TORCH_CUDA_ARCH_LIST="native") == ("13.0", "8.6 9.0")


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        ({"toolkits": ["13.0", "12.8"], "driver": 13}, "13.0"),
        ({"toolkits": ["13.0", "12.8"], "driver": 12}, "12.8"),  # pip's own torch is for CUDA 13
        ({"toolkits": ["13.0", "12.8"], "torch": {"cuda": "12.6"}}, "12.8"),
        ({"toolkits": ["13.0"], "driver": 13, "torch": {"cuda": "12.6"}}, "13.0"),
        ({"toolkits": ["12.0", "12.4"]}, "12.4"),
        ({"toolkits": ["13.0", "12.8"], "TVRESIZE_CUDA": "12"}, "12.8"),
        ({"toolkits": ["12.8", "13.0"], "driver": 12, "TVRESIZE_CUDA": "13"}, "13.0"),
        ({"torch": {"cuda": None, "hip": None}}, "13.0"),
        ({"torch": {"hip": "7.1"}, "TVRESIZE_CUDA": "1"}, "13.0"),
    ],
    ids=str,
)
def test_the_toolkit_suits_the_driver(plan, machine, expected):
    assert plan(**machine)[0] == expected


def test_with_no_driver_to_ask_a_torch_older_than_the_toolkit_is_a_warning(plan, capsys):
    assert plan(torch={"cuda": "12.6"})[0] == "13.0"
    assert "needs driver 580" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"toolkits": ["12.0"]}, "no suitable nvcc"),
        ({"torch": {"hip": "7.1"}}, "ROCm"),
        ({"TORCH_CUDA_ARCH_LIST": "7.0"}, "no GPU of 7.5 or later"),
    ],
)
def test_a_cpu_only_build_says_why(plan, capsys, machine, reason):
    assert plan(**machine) is None
    assert re.search(f"CPU alone: .*{reason}", capsys.readouterr().err)


def test_a_cpu_only_build_on_request_needs_no_driver_or_list(plan):
    assert plan(driver=11, TVRESIZE_CUDA="0", TORCH_CUDA_ARCH_LIST="gfx90a") is None


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"driver": 12}, "driver runs CUDA 12.*Install CUDA 12.*CUDA_HOME.*TVRESIZE_CUDA=0"),
        ({"driver": 11}, "driver runs CUDA 11.*Update the driver"),
        ({"toolkits": [], "TVRESIZE_CUDA": "1"}, "TVRESIZE_CUDA=1, but no suitable nvcc"),
        ({"TVRESIZE_CUDA": "12"}, "TVRESIZE_CUDA=12, but no suitable nvcc"),
        ({"TVRESIZE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": "7.0"}, "no GPU of 7.5 or later"),
        ({"TVRESIZE_CUDA": "off"}, "must be 0, 1, 12 or 13"),
        ({"TORCH_CUDA_ARCH_LIST": "8.0;sm_90"}, "holds 'sm_90'.*Ampere"),
    ],
)
def test_a_build_that_could_not_run_is_refused(plan, machine, message):
    with pytest.raises(SystemExit, match=message):
        plan(**machine)


@pytest.mark.parametrize(
    ("body", "expected"), [("*version = 12040; return 0;", "12"), ("return 34;", "None")]
)
def test_the_driver_is_asked_for_its_version(tmp_path, body, expected):
    source = f"int cuDriverGetVersion(int* version) {{ {body} }}"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    script = "from native_build import cuda; print(cuda.driver_major())"
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    answer = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
    assert answer.decode().strip() == expected


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_get_one_message(monkeypatch, system):
    importlib.import_module("setuptools.command.build_ext")  # which must see the real system
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(SystemExit, match=f"supports only Linux .* this is {system}"):
        runpy.run_path(str(ROOT / "setup.py"))


def test_a_line_per_file_and_everything_on_failure(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    source, header = Path("a $b.cpp"), Path("value.h")
    source.write_text('#include "value.h"\nconst char* text() { return VALUE; }\n')
    header.write_text("#define VALUE TEXT\n")

    def build(text):
        graph = binaries.Graph(Path("out put"))
        graph.link("liba.so", graph.compile_cpp([source], [f'-DTEXT="{text}"']), [])
        graph.run()
        return capfd.readouterr().out.splitlines()

    both_steps = ["[1/2] compiling 'a $b.cpp'", "[2/2] linking liba.so"]
    assert build("$one two") == both_steps
    assert b"$one two" in Path("out put/liba.so").read_bytes()
    assert build("$one two") == ["ninja: no work to do."]
    assert build("three") == both_steps
    header.write_text("#define VALUE undeclared_name\n")
    with pytest.raises(SystemExit, match="the build failed"):
        build("three")
    assert re.search(r"-std=c\+\+20.*error.*undeclared_name", capfd.readouterr().out, re.S)


@pytest.mark.parametrize(
    ("gpus", "variables", "expected"),
    [
        ([], {}, "0/"),
        (["9.0"], {}, "/native"),
        ([], {"TVRESIZE_CUDA": "1"}, "1/"),
        ([], {"TORCH_CUDA_ARCH_LIST": "7.5 9.0"}, "/7.5 9.0"),
        (["9.0"], {"TORCH_CUDA_ARCH_LIST": "8.0"}, "/8.0"),
        (["9.0"], {"TVRESIZE_CUDA": "0"}, "0/native"),
    ],
    ids=str,
)
def test_make_builds_for_this_machine_unless_told(tmp_path, set_gpus, gpus, variables, expected):
    set_gpus(*gpus)
    python = write_script(tmp_path / "python", 'printf "$TVRESIZE_CUDA/$TORCH_CUDA_ARCH_LIST"')
    command = ["make", "build", "VENV=", f"PYTHON={python}"]
    seen = subprocess.check_output(command, cwd=ROOT, env={**os.environ, **variables}, text=True)
    assert seen == expected


def test_the_demo_installs_only_what_it_needs(tmp_path, set_gpus):
    set_gpus()
    command = ["make", "--dry-run", "demo", f"VENV={tmp_path}"]
    steps = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.findall(r"--group (\w+)", steps) == ["build"]
