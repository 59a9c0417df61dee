"""Reads the pages of the manual."""

import re

from . import ROOT

DOCS = ROOT / "docs"


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def prose(page):
    """Without the samples, in which a comment looks like a heading and a call like a link."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
