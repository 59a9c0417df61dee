"""The samples in the manual run, its links lead somewhere, and every page can be found."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT

import tvresize_torch as tvr

PACKAGE = Path(tvr.__file__).parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]
C_API = DOCS / "reference" / "c-api.md"


def name_of(page):
    return str(page.relative_to(ROOT))


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def prose(page):
    """Without the samples, in which a comment looks like a heading and a call like a link."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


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
