"""The report of scripts/test counts a real Meson log rightly, and hides no failure."""

import sys
import tempfile
from pathlib import Path

from toolbox import ROOT, attempt, run

PROJECT = """
project('p')
sh = find_program('sh')
test('good', sh, args: ['-c', 'echo chatter'])
test('bad', sh, args: ['-c', 'echo the cause >&2; exit 3'], suite: 'core')
test('half', sh, args: ['-c', 'echo ok one; echo skipped: no gadget; echo ok three'])
test('idle', sh, args: ['-c', 'echo skipped: no widget; exit 77'], suite: ['cuda', 'once'])
"""

with tempfile.TemporaryDirectory() as temporary:
    work = Path(temporary)
    (work / "meson.build").write_text(PROJECT)
    run("meson", "setup", "build", cwd=work)
    attempt("meson", "test", "-C", "build", cwd=work)

    def report(*options, log="build/meson-logs/testlog.json"):
        script = ROOT / "scripts/lib/report.py"
        text = run(sys.executable, script, "--counts=counts", *options, log, cwd=work)
        return text, (work / "counts").read_text().strip()

    text, counts = report()
    assert counts == "1 1 2" and "chatter" not in text and "skipped half: no gadget" in text, text
    assert "the cause" in text and "skipped idle: no widget" in text, text
    assert report("--no-skips=cuda")[1] == "1 2 1"
    assert report(log="absent.json")[1] == "0 1 0"
