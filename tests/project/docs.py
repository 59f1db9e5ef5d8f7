"""Every sample in the documentation compiles, and every relative link leads somewhere.

docs.py links
docs.py samples BUILD_FOLDER [C_FLAG...]
"""

import re
import sys
import tempfile
import textwrap
from pathlib import Path

from toolbox import ROOT, attempt, expect_none, need, skip

FENCE = re.compile(r"^ *```(\S*)[^\n]*\n(.*?)^ *``` *$", re.M | re.S)
ALIASES = {"c++": "cpp", "cxx": "cpp", "f90": "fortran", "py": "python"}
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ +(.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", text.strip().lower()).replace(" ", "-") for text in headings}


def broken_links():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
            if re.match(r"[a-z]+:", link):
                continue
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists():
                yield f"{page.name}: there is no {name}"
            elif anchor and target.suffix == ".md" and anchor not in anchors(target):
                yield f"{page.name}: {target.name} has no heading #{anchor}"


def samples():
    for page in PAGES:
        text = page.read_text()
        for match in FENCE.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            language = ALIASES.get(match[1].lower(), match[1].lower())
            # Blank lines in front make a compiler's line numbers the page's.
            yield page.name, language, "\n" * line + textwrap.dedent(match[2])


def broken_samples(work, build, *c_flags):
    need("gcc", "g++")
    common = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror"]
    c_family = [*common, "-fopenmp", f"-I{ROOT}/include", f"-I{ROOT}/tests/support", *c_flags]
    compilers = {
        "c": (".c", ["gcc", "-std=gnu11", *c_family]),
        "cpp": (".cpp", ["g++", "-std=c++17", *c_family]),
        "fortran": (".f90", [*fortran_compiler(build), *common]),
        "python": (".py", [sys.executable, "-m", "py_compile"]),
    }
    for name, language, text in samples():
        if language in compilers:
            suffix, command = compilers[language]
            (work / (name + suffix)).write_text(text)
            result = attempt(*command, name + suffix, cwd=work)
            if result.returncode != 0:
                yield result.stdout


def fortran_compiler(build):
    folders = {path.parent for path in Path(build).rglob("redop*.mod")}
    if not folders and any(language == "fortran" for _, language, _ in samples()):
        skip("the Fortran module was not built")
    return ["mpifort.openmpi", *(f"-I{folder}" for folder in folders)]


assert PAGES
if sys.argv[1] == "links":
    expect_none(broken_links())
else:
    with tempfile.TemporaryDirectory() as temporary:
        expect_none(broken_samples(Path(temporary), *sys.argv[2:]))
