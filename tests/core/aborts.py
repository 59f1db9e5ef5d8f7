"""A failed op under a plain MPI call ends the job and says why: aborts.py LAUNCH PROCESS."""

import subprocess
import sys
import tempfile
from pathlib import Path

launch, process = sys.argv[1:]
SCENES = {
    "failing-closure": [
        "the handler got 7",
        "redop: the op's function failed: called after free_data, or not with MPI_INT",
    ],
    "wrong-datatype": ["redop: kernel sum was given MPI_INT: pass MPI_FLOAT"],
}

for scene, lines in SCENES.items():
    # A launcher may drop what a rank wrote just before an abort, so the ranks write to a file.
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "stderr")
        script = 'exec "$0" "$1" 2>>"$2"'
        job = subprocess.run([launch, "2", "sh", "-c", script, process, scene, log], check=False)
        assert job.returncode != 0, f"{scene} did not abort"
        for line in lines:
            assert line in log.read_text(), f"{scene} did not say {line!r}: {log.read_text()}"
