"""The samples in the manual run, its links lead somewhere, and every page can be found."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from support import ROOT
from support.pages import DOCS, prose, samples
from torchvision import datasets, transforms

import tvresize_torch as tvr
from examples import PHOTO

PACKAGE = Path(tvr.__file__).parent
README = ROOT / "README.md"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]
C_API = DOCS / "reference" / "c-api.md"


def name_of(page):
    return str(page.relative_to(ROOT))


def links(page):
    """The file and the anchor of each link that stays within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [p for p in PAGES if samples(p, "python")], ids=name_of)
def test_python_samples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "sample"}
    for sample in samples(page, "python"):
        exec(compile(sample, name_of(page), "exec"), names)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_the_readmes_added_lines_keep_the_results(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos" / "rockets").mkdir(parents=True)
    shutil.copy(PHOTO, tmp_path / "photos" / "rockets")
    given = {
        "DataLoader": torch.utils.data.DataLoader,
        "ImageFolder": datasets.ImageFolder,
        "transform": transforms.Compose([transforms.Resize(64), transforms.ToTensor()]),
        "model": torch.nn.Upsample(scale_factor=8, mode="bilinear"),
        "images": torch.rand(1, 21, 64, 64),
    }
    lines = "".join(samples(README, "diff")).replace('"cuda"', repr(device)).splitlines()
    before, after = dict(given), dict(given)
    exec("\n".join(line[1:] for line in lines if not line.startswith("+")), before)
    try:
        exec("\n".join(line[1:] for line in lines), after)
    finally:
        tvr.disable()
    torch.testing.assert_close(after["output"], before["output"])
    ((old, _),), ((new, _),) = before["loader"], after["loader"]
    assert torch.equal(new.cpu(), old) and after["loader"].calls.taken["Resize"] == 1


@pytest.mark.parametrize("name", ["guide/not-fused", "reference/decode", "reference/enable"])
def test_the_reasons_that_a_page_explains_are_in_the_code(name):
    sources = [
        *PACKAGE.rglob("*.py"),
        *(ROOT / "csrc").rglob("*.cpp"),
        *(ROOT / "csrc").rglob("*.h"),
    ]
    code = "".join(source.read_text() for source in sources)
    tables = re.findall(r"^\| reason \|.*?\n\n", prose(DOCS / f"{name}.md"), re.S | re.M)
    cells = re.findall(r"^\|(.*?)\|", "".join(tables), re.M)
    reasons = re.findall(r"`(.*?)`", "".join(cells))
    assert reasons
    # Three dots stand for a field of an f-string.
    patterns = {r: re.escape(f'"{r}"').replace(re.escape("..."), "{.*}") for r in reasons}
    assert [reason for reason, pattern in patterns.items() if not re.search(pattern, code)] == []


@pytest.mark.parametrize("sample", samples(C_API, "c"), ids=["short", "general"])
def test_the_c_samples_run(tmp_path, sample):
    (tmp_path / "example.c").write_text(sample)
    (command,) = samples(C_API, "sh")
    script = f"PACKAGE='{PACKAGE}'; {command.strip()} && ./a.out"
    assert subprocess.run(["sh", "-c", script], cwd=tmp_path).returncode == 0


def test_one_page_leads_to_every_public_name():
    named = re.findall(r"`(\w+)`", prose(DOCS / "guide" / "choosing.md"))
    assert set(tvr.__all__) <= set(named)


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(README)}
    assert [name_of(page) for page in MANUAL if page.resolve() not in linked] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
