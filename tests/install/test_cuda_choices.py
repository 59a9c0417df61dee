"""Which toolkit and which architectures the build chooses, on imagined machines."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import ROOT

import setup_cuda

KNOWN = {
    "12.0": [70, 75, 80, 86, 87, 89, 90],
    "12.4": [70, 75, 80, 86, 87, 89, 90],
    "12.8": [70, 75, 80, 86, 87, 89, 90, 100, 101, 120],
    "13.0": [75, 80, 86, 87, 88, 89, 90, 100, 110, 103, 120, 121],
}


@pytest.fixture
def plan(tmp_path, monkeypatch, write_script, set_gpus):
    """The toolkit's release and the architectures that an imagined machine gets, or None."""

    def nvcc(release):
        codes = " ".join(f"sm_{number}" for number in KNOWN[release])
        body = f"""case $1 in
            --version) echo "release {release},";;
            --dryrun) echo "_HERE_={tmp_path}/{release}/bin";;
            --list-gpu-code) echo {codes};;
        esac"""
        return str(write_script(f"wrappers of nvcc/{release}", body))

    def decide(toolkits=("13.0",), driver=None, version=(), machine="x86_64", gpus=(), **variables):
        set_gpus(*gpus)
        monkeypatch.setattr(setup_cuda, "compilers", lambda: [nvcc(each) for each in toolkits])
        monkeypatch.setattr(setup_cuda, "driver_major", lambda: driver)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        for name, value in {"cuda": "13.2", "hip": None, **dict(version)}.items():
            monkeypatch.setattr(torch.version, name, value)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        chosen = setup_cuda.choose()
        return chosen and (Path(chosen[0].home).name, " ".join(chosen[1]))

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
def test_with_no_gpu_at_hand_it_builds_for_all(plan, release, machine, expected):
    assert plan([release], machine=machine) == (release, expected)


@pytest.mark.parametrize(
    ("release", "asked", "expected", "warning"),
    [
        ("13.0", "Ampere", "8.0 8.6+PTX", None),
        ("13.0", "Turing;Ampere+Tegra 9.0a", "7.5+PTX 8.7 9.0a", None),
        ("13.0", "9.0;Hopper;9.0", "9.0+PTX", None),
        ("13.0", "7.0;8.0", "8.0", "dropping architecture 7.0"),
        ("12.4", "7.0;8.0", "8.0", "dropping architecture 7.0"),
        ("13.0", "5.2 6.0 6.1 7.0 7.2 7.5 8.6 9.0+PTX", "7.5 8.6 9.0+PTX", "dropping"),
        ("13.0", "12.0f,10.0;8.0", "8.0 10.0 12.0f", None),
        ("13.0", "Pascal", "7.5+PTX", "dropping architecture 6.1+PTX"),
        ("12.4", "8.0 12.0", "8.0 9.0+PTX", "does not know architecture 12.0"),
    ],
)
def test_an_inherited_list_of_architectures(plan, capsys, release, asked, expected, warning):
    assert plan([release], TORCH_CUDA_ARCH_LIST=asked) == (release, expected)
    *warnings, _ = capsys.readouterr().err.splitlines()
    assert any(warning in line for line in warnings) if warning else not warnings


@pytest.mark.parametrize(
    ("asked", "expected"), [("", "8.6 9.0"), ("native", "8.6 9.0"), ("8.0", "8.0")]
)
def test_the_gpus_at_hand_decide_unless_a_list_does(plan, asked, expected):
    gpus = ["9.0", "6.1", "8.6", "9.0"]
    assert plan(gpus=gpus, TORCH_CUDA_ARCH_LIST=asked) == ("13.0", expected)


def test_what_nvcc_is_told():
    assert list(setup_cuda.gencode_flags(["9.0a", "12.0+PTX"])) == [
        "-gencode=arch=compute_90a,code=sm_90a",
        "-gencode=arch=compute_120,code=sm_120",
        "-gencode=arch=compute_120,code=compute_120",
    ]


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        ({"toolkits": ["13.0", "12.8"], "driver": 13}, "13.0"),
        ({"toolkits": ["13.0", "12.8"], "driver": 12}, "12.8"),  # pip's own torch is for CUDA 13
        ({"toolkits": ["13.0", "12.8"], "version": {"cuda": "12.6"}}, "12.8"),
        ({"toolkits": ["13.0"], "driver": 13, "version": {"cuda": "12.6"}}, "13.0"),
        ({"toolkits": ["12.0", "12.4"]}, "12.4"),
        ({"toolkits": ["13.0", "12.8"], "TVRESIZE_CUDA": "12"}, "12.8"),
        ({"toolkits": ["12.8", "13.0"], "driver": 12, "TVRESIZE_CUDA": "13"}, "13.0"),
        ({"version": {"cuda": None, "hip": None}}, "13.0"),
        ({"version": {"hip": "7.1"}, "TVRESIZE_CUDA": "1"}, "13.0"),
    ],
    ids=str,
)
def test_the_toolkit_suits_the_driver(plan, machine, expected):
    assert plan(**machine)[0] == expected


def test_with_no_driver_to_ask_a_torch_older_than_the_toolkit_is_a_warning(plan, capsys):
    assert plan(version={"cuda": "12.6"})[0] == "13.0"
    assert "needs driver 580" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"toolkits": ["12.0"]}, "no suitable nvcc"),
        ({"version": {"hip": "7.1"}}, "ROCm"),
        ({"TORCH_CUDA_ARCH_LIST": "7.0"}, "no GPU of 7.5 or later"),
        ({"gpus": ["6.1"]}, "no GPU of 7.5 or later"),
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
        ({"driver": 12}, "driver runs CUDA 12.*CUDA_HOME.*TVRESIZE_CUDA=0"),
        ({"driver": 11}, "driver runs CUDA 11.*Update it"),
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
    script = "import setup_cuda; print(setup_cuda.driver_major())"
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    answer = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
    assert answer.decode().strip() == expected
