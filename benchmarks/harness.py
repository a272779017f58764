"""What the benchmarks share: timing, peers, data and tables.

A benchmark module has ``run(quick)``, which yields ``(title, DataFrame)`` pairs, and ends with ``main(run)``.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

REAL_DATA = Path(os.environ.get("MARKERFIT_DATA", Path(__file__).parents[2] / "shared"))
MARKERFIT = [sys.executable, "-m", "markerfit"]


def best_time(work, repeats=3):
    """The shortest wall time of ``work()`` in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_process(command, env=None):
    """Wall seconds and peak resident bytes of a fresh process."""
    # A child's peak starts from its parent's size, so a small process stands between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = _output([sys.executable, "-S", "-c", launcher, *command], {**os.environ, **(env or {})})
    seconds, peak = output.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)


def _output(command, env=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


@cache
def rscript(package):
    """The first Rscript on PATH that has ``package``, or None."""
    for folder in os.get_exec_path():
        program = shutil.which("Rscript", path=folder)
        check = f"quit(status = !nzchar(system.file(package = '{package}')))"
        if program and subprocess.run([program, "-e", check], capture_output=True).returncode == 0:
            return program
    print(f"Skipping {package}: no Rscript on PATH has it.", file=sys.stderr)
    return None


def run_r(package, code, *arguments, **matrices):
    """Run R code with ``package`` loaded and return what it prints; None if the package is absent.

    Each keyword becomes a numeric matrix or vector of that name, and ``arguments`` become ``args``.
    """
    if not rscript(package):
        return None
    lines = [f"suppressMessages(library({package}))", "args <- commandArgs(trailingOnly = TRUE)"]
    with tempfile.TemporaryDirectory() as folder:
        for name, values in matrices.items():
            values, path = np.asarray(values, dtype=np.float64), Path(folder, name)
            values.T.tofile(path)
            lines.append(f"{name} <- readBin('{path.as_posix()}', 'double', {values.size})")
            if values.ndim == 2:
                lines.append(f"dim({name}) <- c{values.shape}")
        script = Path(folder, "peer.R")
        script.write_text("\n".join([*lines, code]))
        return _output([rscript(package), script, *arguments])


def simulated_cohort(n, p, classes=2, seed=0):
    """Log-scale float32 values in which 30 genes a class are raised a little, and class codes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    x = rng.standard_normal((n, p), dtype=np.float32)
    for code in range(classes):
        x[np.ix_(y == code, rng.choice(p, min(30, p), replace=False))] += 0.8
    x *= 0.5
    x += rng.normal(8, 1.5, p).astype(np.float32)
    return x, y


def write_cohort(path, x, y):
    """Write a table with genes in rows, and its sample sheet. Returns the arguments that name them."""
    samples, sheet = [f"s{i}" for i in range(len(y))], path.with_name(f"{path.name}.samples.tsv")
    table = pa.table(
        {"gene": [f"g{j}" for j in range(x.shape[1])], **dict(zip(samples, x.round(4), strict=True))}
    )
    with pa.output_stream(path) as stream:
        csv.write_csv(table, stream, csv.WriteOptions(delimiter="\t", quoting_style="none"))
    sheet.write_text("sample\tlabel\n" + "".join(f"{s}\tclass{c}\n" for s, c in zip(samples, y, strict=True)))
    return [path, "--samples", sheet, "--label", "label"]


def markdown(table):
    """A DataFrame's columns as a Markdown table."""

    def cell(value):
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return "" if value is None else str(value)

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def show(tables):
    """Print each titled table as soon as it is measured."""
    for title, table in tables:
        print(f"\n### {title}\n\n{markdown(table)}", flush=True)


def main(run):
    """Run one benchmark module from the command line."""
    parser = argparse.ArgumentParser(description=sys.modules[run.__module__].__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that it runs")
    show(run(parser.parse_args().quick))
