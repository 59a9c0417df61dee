"""The project's files: no folder is crowded, and the pages that they name exist."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT

MOST_FILES = 20


def files_of(root, scratch):
    """Those that git would track. It gets an empty repository in `scratch` to work with, so `root`
    need not be a clone, and files that are not yet committed count too."""
    # A git hook's variables would point these commands at the real repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    git = ["git", f"--git-dir={scratch / 'empty.git'}"]
    subprocess.run([*git, "init", "--quiet", "--bare"], env=environment, check=True)
    listing = [*git, "--work-tree=.", "ls-files", "-z", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=root, env=environment, text=True)
    return [Path(name) for name in names.split("\0") if name]


def crowded_folders(files):
    counts = Counter(str(file.parent) for file in files)
    return {folder: count for folder, count in counts.items() if count > MOST_FILES}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    found = files_of(ROOT, tmp_path_factory.mktemp("git"))
    assert Path(__file__).relative_to(ROOT) in found
    return found


def test_no_folder_has_too_many_files(files):
    assert crowded_folders(files) == {}


def test_a_crowded_folder_is_found_without_history_unless_it_is_ignored(tmp_path):
    root = tmp_path / "project"
    for folder, count in {"full": 20, "full/crowded": 21, "build": 21}.items():
        (root / folder).mkdir(parents=True)
        for number in range(count):
            (root / folder / f"{number}.txt").touch()
    (root / ".gitignore").write_text("/build/\n")
    assert crowded_folders(files_of(root, tmp_path)) == {"full/crowded": 21}


def test_the_pages_that_comments_and_messages_name_exist(files):
    missing = [
        (str(file), page)
        for file in files
        if (ROOT / file).is_file()
        for page in re.findall(rb"(?<![\w/])docs/[\w/-]+\.(?:md|png)", (ROOT / file).read_bytes())
        if not (ROOT / page.decode()).exists()
    ]
    assert missing == []
