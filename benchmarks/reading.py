"""Reading a series matrix against pandas and GEOquery, and the memory that large tables take."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

import markerfit as mf
from benchmarks.harness import best_time, main, run_process, run_r, simulated_cohort
from markerfit.runtime.threads import available_threads, spans, thread_budget


def write_rows(file, names, values, decimals):
    """Tab-separated lines: a name, then a row of values."""
    for span in spans(len(values), 2**20 // values.shape[1]):
        block = values[span].astype(np.float64).round(decimals)
        cells = pa.array(block.ravel()).cast(pa.string())
        rows = pc.binary_join(
            pa.FixedSizeListArray.from_arrays(cells, block.shape[1]).cast(pa.list_(pa.string())), "\t"
        )
        file.writelines(f"{name}\t{row}\n" for name, row in zip(names[span], rows.to_pylist(), strict=True))


def write_series_matrix(path, n, p):
    """Write a series matrix and return the number of lines above its table."""
    x, y = simulated_cohort(n, p)
    ids = [f"GSM{100000 + i}" for i in range(n)]
    fields = {
        "title": [f"biopsy {i}" for i in range(n)],
        "geo_accession": ids,
        "channel_count": ["1"] * n,
        "characteristics_ch1": [f"tissue: kind {code}" for code in y],
        "platform_id": ["GPL570"] * n,
    }

    def line(key, cells):
        return "\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n"

    above = [line("!Series_title", ["Simulated"]), line("!Series_geo_accession", ["GSE1"]), "\n"]
    above += [
        *(line(f"!Sample_{key}", cells) for key, cells in fields.items()),
        "!series_matrix_table_begin\n",
    ]
    with xopen(path, "wt", threads=0) as file:
        file.writelines([*above, line('"ID_REF"', ids)])
        write_rows(file, [f'"{200000 + j}_at"' for j in range(p)], x.T, 6)
        file.write("!series_matrix_table_end\n")
    return len(above)


def peak_bytes(code):
    return run_process([sys.executable, "-c", code])[1]


def memory(path, dtype, cells):
    """The peak of a process that reads the file, in matrices: in all, and beyond what its imports take."""
    imports = "from markerfit.readers.api import read"
    whole = peak_bytes(f"{imports}; read({str(path)!r}, dtype={dtype!r})")
    size = cells * np.dtype(dtype).itemsize
    return {"peak / matrix": whole / size, "less imports": (whole - peak_bytes(imports)) / size}


def series_matrix(folder, n, p):
    path = folder / "GSE1_series_matrix.txt.gz"
    above = write_series_matrix(path, n, p)
    times = {}
    for threads in sorted({1, available_threads()}):
        with thread_budget(threads):
            times[f"markerfit, threads: {threads}"] = ours = best_time(lambda: mf.read(path))
    times["pandas.read_csv, the table only"] = best_time(
        lambda: pd.read_csv(path, sep="\t", skiprows=above, nrows=p, index_col=0)
    )
    timing = "cat(system.time(suppressMessages(getGEO(filename = args[1], getGPL = FALSE)))[['elapsed']])"
    if printed := run_r("GEOquery", timing, path):
        times["GEOquery::getGEO"] = float(printed.split()[-1])
    rows = [
        {"reader": name, "seconds": time, "times markerfit's": time / ours} for name, time in times.items()
    ]
    yield f"A gzipped series matrix of {n:,} x {p:,}", pd.DataFrame(rows)
    rows = [{"dtype": dtype, **memory(path, dtype, n * p)} for dtype in ("float64", "float32")]
    yield "Its memory", pd.DataFrame(rows)


def large_tables(folder, n, p):
    x, _ = simulated_cohort(n, p)
    samples, features = [f"sample{i}" for i in range(n)], [f"cell{j}" for j in range(p)]
    rows = []
    for way, header, names, values in (("columns", samples, features, x.T), ("rows", features, samples, x)):
        path = folder / "table.tsv"
        with path.open("w") as file:
            file.write("\t".join(["id", *header]) + "\n")
            write_rows(file, names, values, 3)
        seconds = best_time(lambda path=path: mf.read(path, dtype="float32"), repeats=1)
        rows.append({"samples in": way, "seconds": seconds, **memory(path, "float32", n * p)})
    yield f"A table of {n:,} x {p:,} as float32", pd.DataFrame(rows)


def one_sample(folder, p):
    path = folder / "one.tsv"
    with path.open("w") as file:
        file.write("feature\tbiopsy\n")
        write_rows(file, [f"{200000 + j}_at" for j in range(p)], simulated_cohort(1, p)[0].T, 6)
    programs = {
        "import pandas": "import pandas",
        "markerfit.read": f"import markerfit; markerfit.read({str(path)!r})",
    }
    times = {
        name: min(run_process([sys.executable, "-c", code])[0] for _ in range(3))
        for name, code in programs.items()
    }
    yield (
        f"One sample of {p:,} features in a fresh process",
        pd.DataFrame(times.items(), columns=["work", "seconds"]),
    )


def run(quick):
    with tempfile.TemporaryDirectory() as name:
        yield from series_matrix(Path(name), *((20, 2000) if quick else (500, 54_675)))
        yield from large_tables(Path(name), *((10, 20_000) if quick else (70, 1_004_004)))
        yield from one_sample(Path(name), 54_675)


if __name__ == "__main__":
    main(run)
