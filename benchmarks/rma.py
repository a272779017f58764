"""RMA from CEL files, reading included, against Bioconductor's affy::justRMA."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REAL_DATA, best_time, main, run_r
from markerfit.readers.affymetrix.api import read_cel
from markerfit.readers.affymetrix.cdf import read_cdf
from markerfit.runtime.threads import thread_budget
from tests.support.affymetrix import binary_cdf, binary_cel, simulated_chip

# R gets its chip description ready made and untimed, as from a cdf package. We parse the CDF each time.
JUST_RMA = """
sets <- split(cells + 1, rep(seq_along(sizes), sizes))
names(sets) <- sprintf("%07d", seq_along(sets))
chip <- list2env(lapply(sets, function(pm) cbind(pm = pm, mm = pm)))
files <- sort(list.files(args[1]), method = "radix")
seconds <- Inf
for (i in seq_len(as.integer(args[3]))) seconds <- min(seconds, system.time(
  result <- justRMA(filenames = files, celfile.path = args[1], cdfname = "chip"))[["elapsed"]])
writeBin(c(seconds, exprs(result)[names(sets), ]), args[2])
"""


def compare(name, folder, cdf, scratch, repeats):
    """One row: both programs on the same files."""
    read = partial(read_cel, folder, cdf=cdf)
    ours, layout = read().expression.to_numpy(), read_cdf(cdf)
    with thread_budget(1):
        one_thread = best_time(read, repeats)
    row = {"files": name, "arrays": len(ours), "markerfit, 1 thread (s)": one_thread}
    row["markerfit, all threads (s)"] = best_time(read, repeats)
    output = scratch / "from_r"
    if run_r("affy", JUST_RMA, folder, output, repeats, cells=layout.cells, sizes=layout.sizes) is not None:
        from_r = np.fromfile(output)
        row["justRMA (s)"] = from_r[0]
        row["times faster, 1 thread"] = from_r[0] / one_thread
        row["largest difference"] = np.abs(from_r[1:] - ours.ravel()).max()
    return row


def simulated_files(scratch, n_arrays, side):
    """Gzipped binary CEL files of a chip on which nearly half the cells are perfect matches, and its CDF."""
    images, probe_sets = simulated_chip(n_arrays, (side, side), side**2 // 14)
    folder, cdf = scratch / "cel", scratch / "Tiny.CDF"
    folder.mkdir()
    for number, image in enumerate(images):
        (folder / f"{number:03}.CEL.gz").write_bytes(gzip.compress(binary_cel(image), 1))
    cdf.write_bytes(binary_cdf((side, side), probe_sets))
    return folder, cdf


def run(quick):
    repeats = 1 if quick else 3
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        simulated = simulated_files(scratch, *((6, 200) if quick else (60, 712)))
        rows = [compare("simulated, binary, gzipped", *simulated, scratch, repeats)]
        folder, cdf = (
            REAL_DATA / "formats/cel/GSE21785",
            REAL_DATA / "formats/derived/HG-U133A.rebuilt.CDF.gz",
        )
        if folder.exists():
            rows.append(compare("GSE21785, text, gzipped", folder, cdf, scratch, repeats))
    yield "RMA, reading included", pd.DataFrame(rows)


if __name__ == "__main__":
    main(run)
