"""`python -m tvresize_torch program`, against `python program`."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT

SHOW = """
import atexit, pickle, statistics, sys, PIL.Image

class Thing: pass

def finish():
    print(pickle.loads(pickle.dumps(Thing)) is Thing)

atexit.register(finish)
PIL.Image.new("RGB", (200, 100)).resize((64, 32))
print(statistics.__file__)
print(sys.argv, sys.path[0], __name__, __file__, __spec__ and __spec__.name, __package__)
print(sys.modules["__main__"].__dict__ is globals(), type(__builtins__), type(__loader__))

def end(how):
    if how == "error":
        raise ValueError("mine")
    if how == "interrupt":
        import torchvision  # as the launcher does: its exit handlers can change the status
        raise KeyboardInterrupt
    sys.exit(3)

end(sys.argv[1])
"""

REPORT = "tvresize_torch\ntaken: 1\n        1 pillow\npassed on: 0\n"


def python(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    run = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    return run.returncode, run.stdout, run.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["app/__main__.py", "error", "-m", "--help"],
        ["-m", "app", "interrupt"],
        ["app", "exit"],
    ],
    ids=["script", "module", "folder"],
)
def test_a_program_sees_what_it_would_under_python(arguments, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__main__.py").write_text(SHOW)
    (tmp_path / "app" / "statistics.py").touch()
    status, output, errors = python(*arguments, cwd=tmp_path)
    assert status != 0 and output.endswith("True\n")
    launched = python("-m", "tvresize_torch", *arguments, cwd=tmp_path)
    assert launched == (status, output, errors + REPORT)


def test_a_missing_script_gets_pythons_error(tmp_path):
    assert python("-m", "tvresize_torch", "no.py", cwd=tmp_path) == python("no.py", cwd=tmp_path)


TRAIN = """
import collections, PIL.Image
from torch.utils.data import DataLoader

Sample = collections.namedtuple("Sample", "width")

class Photos:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return Sample(PIL.Image.new("RGB", (200, 100)).resize((64, 32)).width)

if __name__ == "__main__":
    loaders = [
        DataLoader(Photos(), num_workers=1, multiprocessing_context=method, persistent_workers=True)
        for method in ["spawn", "fork"]
    ]
    print([len(list(loader)) for loader in loaders])
"""


def test_each_rank_of_torchrun_counts_its_workers(tmp_path):
    (tmp_path / "train.py").write_text(TRAIN)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    status, output, errors = python(*torchrun, "-m", "tvresize_torch", "train.py", cwd=tmp_path)
    assert (status, output) == (0, "[3, 3]\n"), errors
    assert re.findall(r"tvresize_torch, rank 0\ntaken: (\d+)", errors) == ["6"]
