"""The driver's memory and its own CPU time per fit, as the grid grows.

    python benchmarks/driver_scale.py 50 500

Each fit is tfidf-logistic on 300 LIAR claims, so nearly all the time is scheduling and logging. The cost per
fit is taken between the first and the last finished fit, which leaves out start-up.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from encoder_speed import read_rows, take
from scratch_study import command, write_study


def measure(fits):
    examples = take(read_rows("short"), 300)
    with tempfile.TemporaryDirectory() as home:
        settings = {"models": ["tfidf-logistic"], "seeds": list(range(fits))}
        study = write_study(Path(home), examples.texts, examples.labels, **settings)
        started = time.perf_counter()
        driver = psutil.Popen(
            command("train", study), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        marks = [
            (time.perf_counter(), sum(driver.cpu_times()[:2]), driver.memory_info().rss)
            for line in driver.stdout
            if "validation Macro-F1 0" in line
        ]
        if driver.wait() or len(marks) != fits:
            raise SystemExit(f"The study of {fits} fits failed.")
    wall, cpu = ((marks[-1][column] - marks[0][column]) / (fits - 1) for column in (0, 1))
    memory = max(mark[2] for mark in marks)
    print(
        f"{fits:4} fits: {time.perf_counter() - started:4.0f} s in all; per fit {wall * 1000:.0f} ms, "
        f"{cpu * 1000:.0f} ms of it the driver's CPU; driver memory {memory / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+", type=int)
    for size in parser.parse_args().sizes:
        measure(size)
