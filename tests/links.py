#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: links.py PAGE...

Fail if a relative link in these Markdown pages names a file or an anchor that does not exist.
"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

LINK = re.compile(r"\]\(\s*<?([^\s)>]+)|^\[[^]]+\]:\s*<?([^\s>]+)")


def prose(page):
    """The numbered lines outside fenced code."""
    fenced = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif not fenced:
            yield number, line


def anchors(page):
    """As GitHub and GitLab make them: a heading that repeats gets -1, -2 and so on."""
    found = set()
    for _, line in prose(page):
        if heading := re.match(r"#+ +(.*\S)", line):
            text = re.sub(r"\]\([^)]*\)", "", heading[1]).lower()
            anchor = first = re.sub(r"[^\w -]", "", text).replace(" ", "-")
            repeat = 0
            while anchor in found:
                repeat += 1
                anchor = f"{first}-{repeat}"
            found.add(anchor)
    return found


def findings(page):
    for number, line in prose(page):
        for match in LINK.finditer(re.sub(r"`[^`]*`", "", line)):
            link = urlsplit(match[1] or match[2])
            if link.scheme or link.netloc:
                continue
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists():
                yield f"{page}:{number}: {link.geturl()}: no such file"
            elif link.fragment and target.suffix == ".md" and link.fragment not in anchors(target):
                yield f"{page}:{number}: {link.geturl()}: no such anchor"


sys.exit("\n".join(line for name in sys.argv[1:] for line in findings(Path(name))) or None)
