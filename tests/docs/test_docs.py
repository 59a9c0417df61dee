"""The samples in the manual run, and its links lead somewhere."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT

import tvresize_torch as tvr

PACKAGE = Path(tvr.__file__).parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if samples(p, "python")], ids=lambda p: p.name)
def test_python_samples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "sample"}
    for sample in samples(page, "python"):
        exec(compile(sample, page.name, "exec"), names)


@pytest.mark.parametrize(
    "sample", samples(ROOT / "docs" / "c-api.md", "c"), ids=["short", "general"]
)
def test_the_c_samples_run(tmp_path, sample):
    (tmp_path / "example.c").write_text(sample)
    (command,) = samples(ROOT / "docs" / "c-api.md", "sh")
    script = f"PACKAGE='{PACKAGE}'; {command.strip()} && ./a.out"
    assert subprocess.run(["sh", "-c", script], cwd=tmp_path).returncode == 0


def test_one_page_leads_to_every_public_name():
    named = re.findall(r"`(\w+)`", (ROOT / "docs" / "choosing.md").read_text())
    assert set(tvr.__all__) <= set(named)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
