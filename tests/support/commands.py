"""Running the command line inside the test's own process, and reading what it writes."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from markerfit.cli.app import main
from tests.support.affymetrix import binary_cdf, binary_cel, simulated_chip, tar_of
from tests.support.data import simulate


class Done(NamedTuple):
    status: int
    out: str
    err: str


def markerfit(*words):
    """Run ``markerfit WORDS`` and return its exit status and what it printed."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return Done(status, out.getvalue(), err.getvalue())


def succeed(*words):
    """Run a command that must work, and return what it printed."""
    done = markerfit(*words)
    assert (done.status, done.err) == (0, "")
    return done.out


def refusal(*words):
    """Run a command that must be refused, and return its one paragraph."""
    done = markerfit(*words)
    assert done.status == 2, done
    assert done.err.count("\n") == 1, done.err
    return done.err


def write_cohort(name="cohort", n=30, p=240, seed=0, classes=2, **columns):
    """Write a simulated table and its sample sheet, and return the words that name them in a command."""
    expression, labels = simulate(n, p, classes, effect=2.5, seed=seed)
    expression.round(3).T.to_csv(f"{name}.tsv", sep="\t", index_label="gene")
    labels.to_frame().assign(**columns).to_csv(f"{name}-samples.csv", index_label="sample")
    return [f"{name}.tsv", "--samples", f"{name}-samples.csv"]


def results(folder):
    return json.loads(Path(folder, "results.json").read_bytes())


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def visible(folder):
    """The content of each file that is not hidden, by name."""
    files = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".")}


def stand_in_report(run, folder):
    (folder / "figures").mkdir()
    (folder / "figures" / ("roc.svg" if getattr(run, "evaluation", None) else "pca.svg")).write_text("<svg/>")
    (folder / "report.html").write_text(run.name)


def write_arrays(path, cdf, labels):
    """Write a CDF, and CEL files as a tar, a folder or one file. Returns their sample ids."""
    images, probe_sets = simulated_chip(len(labels), (50, 50), 240)
    raised = [cell for cells in list(probe_sets.values())[:20] for cell in cells]
    images.reshape(len(labels), -1)[np.ix_(labels == "class1", raised)] *= 4
    files = {f"array{number}.CEL": binary_cel(image) for number, image in enumerate(images)}
    Path(cdf).write_bytes(binary_cdf((50, 50), probe_sets))
    if (path := Path(path)).suffix:
        path.write_bytes(tar_of(files) if path.suffix == ".tar" else files["array0.CEL"])
    else:
        path.mkdir(exist_ok=True)
        for name, content in files.items():
            (path / name).write_bytes(content)
    return [name.removesuffix(".CEL") for name in files]
