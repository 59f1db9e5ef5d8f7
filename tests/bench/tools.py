"""redop-plot, redop-sweep and the manual."""

import contextlib
import csv
import importlib.util
import io
import json
import math
import os
import re
import subprocess
import sys
import unittest

from driver import HAS_JSON, QUICK, BenchTest, read_csv
from toolbox import ROOT, run_unittests

CSV_SAMPLE = ROOT / "tests/bench/samples/version-1.csv"
JSON_SAMPLE = ROOT / "tests/bench/samples/version-1.json"
# The one file that is installed.
sys.path.insert(0, os.environ["BENCH_PLOT"])
command, figures, painter, reading, results = (
    importlib.import_module(f"redop_plot.{name}")
    for name in ("command", "figures", "painter", "reading", "results")
)
needs_matplotlib = unittest.skipUnless(importlib.util.find_spec("matplotlib"), "no matplotlib")


def plot(*arguments):
    """The exit status, and all that was printed."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        return command.main([str(word) for word in arguments]), output.getvalue()


def as_csv(rows, delimiter=",", **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def in_german(name, value):
    if name == "bytes":
        return f"{int(value):,}".replace(",", ".")
    if re.fullmatch(r"\d+\.\d+", value):
        return value.replace(".", ",")
    return {"false": "FALSCH"}.get(value, value)


class Reading(BenchTest):
    def write(self, text, encoding="utf-8"):
        path = self.folder / "saved.csv"
        path.write_bytes(text.encode(encoding))
        return path

    def test_the_samples_of_version_1(self):
        rows = reading.read_file(CSV_SAMPLE)
        self.assertEqual((len(rows), rows[0].bytes, rows[-1].bytes), (32, 8, 1 << 20))
        for row, written in zip(rows, read_csv(CSV_SAMPLE), strict=True):
            self.assertEqual((row.variant, row.case.ranks), (written["variant"], 2))
            for name in results.REALS:
                self.assertEqual(getattr(row, name), float(written[name]))
        rows = reading.read_file(JSON_SAMPLE)
        self.assertEqual((len(rows), rows[0].case.collective), (16, "allreduce"))
        mean = math.prod(row.speedup for row in rows if row.variant == "redop-kernel") ** 0.25
        means = json.loads(JSON_SAMPLE.read_text())["geometric_means"]
        written = next(each for each in means if each["variant"] == "redop-kernel")
        interval = f"[{written['speedup_low']:.3f}, {written['speedup_high']:.3f}]"
        summary = subprocess.check_output(
            [sys.executable, os.environ["BENCH_PLOT"], JSON_SAMPLE, "--summary"], text=True
        )
        self.assertRegex(summary, rf"redop-kernel +{mean:.3f} +{re.escape(interval)} +4 sizes")
        self.assertNotIn("UNRELIABLE", summary)

    def test_files_with_no_verdict_are_judged(self):
        rows = read_csv(CSV_SAMPLE)
        rows[1] |= {"speedup": "0.15", "speedup_low": "0.1", "speedup_high": "0.2"}
        summary = plot(self.write(as_csv(rows)), "--summary", "--variants", "plain")[1]
        self.assertIn("UNRELIABLE at 1 of 4 sizes: the control strayed\n", summary)
        crowded = [row | {"oversubscribed": "TRUE"} for row in rows]
        summary = plot(self.write(as_csv(crowded)), "--summary")[1]
        self.assertIn("UNRELIABLE at 4 of 4 sizes: ranks share cores; the control", summary)

    def test_what_spreadsheets_save(self):
        rows, original = read_csv(CSV_SAMPLE), CSV_SAMPLE.read_text()
        german = [{name: in_german(name, value) for name, value in row.items()} for row in rows]
        # An exponent that the spreadsheet took for text keeps its point.
        german[0]["median_us"] = f"{float(rows[0]['median_us']):e}"
        grouped = [row | {"bytes": f"{int(row['bytes']):,}", "in_place": "FALSE"} for row in rows]
        reversed_columns = [{k.upper(): v for k, v in reversed(row.items())} for row in rows]
        for name, text, encoding in [
            ("German", "sep=;\r\n" + as_csv(german, ";"), "cp1252"),
            ("Unicode text", as_csv(rows, "\t"), "utf-16"),
            ("all quoted", as_csv(grouped, quoting=csv.QUOTE_ALL), "utf-8-sig"),
            ("titles", f"Résultats,,\n,,\n{original},,,\n\n", "cp1252"),
            ("retyped", original.replace(",reduce,", ", Reduce\xa0,", 1), "utf-8"),
            ("moved columns", as_csv(reversed_columns, lineterminator="\r"), "utf-8"),
        ]:
            with self.subTest(name):
                saved = self.write(text, encoding)
                self.assertEqual(reading.read_file(saved), reading.read_file(CSV_SAMPLE))
        self.assertEqual(plot(self.write(original * 2), "--summary"), plot(CSV_SAMPLE, "--summary"))

    def test_an_ambiguous_number_needs_an_option(self):
        header = "format_version;bytes;variant;median_us;gb_per_s;speedup;collective"
        path = self.write(f"{header}\n1;8;plain;2;3;1,250;reduce\n")
        self.assertIn("line 2: speedup is 1,250, which reads two ways", plot(path)[1])
        self.assertIn(" 1.250 ", plot(path, "--summary", "--decimal", ",")[1])
        self.assertIn(" 1250.000 ", plot(path, "--summary", "--decimal", ".")[1])

    def test_bad_files_are_refused_by_name(self):
        original = CSV_SAMPLE.read_text()
        for text, words in [
            ("", "has no finished rows"),
            ("a,b\n1,2\n", "no column named variant"),
            (original.replace("speedup,", "gain,"), "needs one column named speedup"),
            (original.replace("\n1,", "\n2,"), 'line 2: format_version is "2"'),
            (original.replace("\n1,1024,", "\n1,many,"), 'line 10: bytes is "many"'),
            (original + "1,8,1,plain,0.4", "line 34 has 5 cells"),
            (JSON_SAMPLE.read_text()[:-9], "not valid JSON"),
            ('{"rows": 1}', "not redop-bench's"),
        ]:
            status, output = plot(self.write(text), "--summary")
            self.assertEqual(status, 1)
            self.assertRegex(output, f"saved.csv.*{words}")
        self.assertIn("cannot read", plot(self.folder / "absent.csv")[1])
        self.assertIn('no variant "fast"', plot(CSV_SAMPLE, "--variants", "fast")[1])


class Drawing(BenchTest):
    def assert_picture(self, name, *texts):
        self.assertEqual((self.folder / f"{name}.png").read_bytes()[:4], b"\x89PNG")
        svg = (self.folder / f"{name}.svg").read_text()
        for text in texts:
            self.assertIn(text, svg)

    @needs_matplotlib
    def test_the_headline(self):
        self.assertEqual(plot(CSV_SAMPLE, JSON_SAMPLE, "--headline", "-o", self.folder / "a")[0], 0)
        self.assert_picture("a-headline", "<!-- reduce", "<!-- allreduce", "over MPI_SUM")
        self.assertIn("cannot write", plot(CSV_SAMPLE, "--headline", "-o", self.folder / "x/y")[1])

    @needs_matplotlib
    def test_a_spoiled_run_says_so(self):
        path = self.folder / "a.csv"
        self.succeed(1, QUICK, "--sizes 8 --variants plain -o", path, spy="busy")
        self.assertEqual(plot(path, "--headline", "-o", self.folder / "a")[0], 0)
        self.assert_picture("a-headline", "UNRELIABLE at 1 of 1 size: ranks were preempted")

    @needs_matplotlib
    def test_speedups_are_logarithmic_and_the_legend_is_outside(self):
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        rows = reading.read_file(CSV_SAMPLE)
        canvas = FigureCanvasAgg(Figure(constrained_layout=True))
        axes = canvas.figure.add_subplot()
        painter.Painter(rows).speedup(axes, rows)
        figures.add_legend(axes, "a doubt")
        canvas.draw()
        self.assertEqual(axes.get_yscale(), "log")
        self.assertIn(1, axes.get_yticks())
        legend = axes.get_legend().get_window_extent(canvas.get_renderer())
        label = axes.xaxis.label.get_window_extent(canvas.get_renderer())
        self.assertTrue(0 <= legend.y0 < legend.y1 <= label.y0)

    @needs_matplotlib
    def test_the_hidden_share(self):
        path = self.folder / "a.csv"
        arguments = "--collective ireduce --sizes 8 --variants plain -o"
        self.succeed(1, QUICK, arguments, path, spy="clock")
        self.assertEqual([round(row.hidden, 2) for row in reading.read_file(path)], [0.75, 0])
        self.assertEqual(plot(path, CSV_SAMPLE, "-o", self.folder / "a")[0], 0)
        self.assert_picture("a-hidden", "hidden behind computing", "<!-- ireduce")

    @needs_matplotlib
    def test_a_slurm_sweep_and_its_pictures(self):
        srun = self.folder / "srun"
        srun.write_text(
            '#!/bin/sh\necho "$1 $2" >>asked\ntasks=${2#*=}\nshift 4\n'
            'exec "$BENCH_LAUNCH" "$tasks" "$@"\n'
        )
        srun.chmod(0o755)
        path = f"{self.folder}:{os.path.dirname(os.environ['BENCH'])}:{os.environ['PATH']}"
        job = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "3", "SLURM_NTASKS_PER_NODE": "1"}
        arguments = f"{QUICK} --sizes 8 --variants kernel --collective allreduce".split()
        sweep = [ROOT / "bench/tools/redop-sweep", *arguments]
        environment = os.environ | job | {"PATH": path}
        subprocess.run(sweep, cwd=self.folder, env=environment, capture_output=True, check=True)
        asked = (self.folder / "asked").read_text().splitlines()
        self.assertEqual(asked, [f"--nodes={n} --ntasks={n}" for n in (1, 2, 3)])
        files = sorted(self.folder.glob("redop-sweep-7/allreduce-*.csv"))
        self.assertEqual([read_csv(file)[0]["ranks"] for file in files], ["1", "2", "3"])

        self.assertEqual(plot(files[0], files[2], "-o", self.folder / "a")[0], 0)
        self.assert_picture("a-throughput", "GB/s", "ceiling", "3 ranks")
        self.assert_picture("a-speedup", "kernel: ")
        self.assert_picture("a-scaling", "<!-- ranks", "allreduce, 8 B")

    @unittest.skipUnless(HAS_JSON, "built without Jansson")
    def test_todays_json_is_read(self):
        self.succeed(1, QUICK, "--sizes 8 -o", self.folder / "a.json")
        self.assertIn("redop-alloc", plot(self.folder / "a.json", "--summary")[1])


class Manual(BenchTest):
    def test_it_names_every_option_op_variant_and_column(self):
        usage = self.succeed(0, "--help").stdout
        names = re.findall(r"(?m)^  (?:-\w,| {3}) (--[a-z-]+)|^  ([a-z][\w-]+) ", usage)
        names = [option or word for option, word in names]
        self.assertGreater(len(names), 50)
        page = (ROOT / "docs/benchmark.md").read_text()
        columns = list(self.rows(1, QUICK, "--sizes 8")[0])
        self.assertEqual([n for n in names + columns if not re.search(f"`{n}[` ]", page)], [])
        man = (ROOT / "bench/redop-bench.1").read_text().replace("\\-", "-")
        self.assertEqual([name for name in names if name not in man], [])


run_unittests(sys.argv[1:])
