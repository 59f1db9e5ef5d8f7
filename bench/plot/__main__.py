import io
import sys

from redop_plot.command import main

if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")
sys.exit(main(sys.argv[1:]))
