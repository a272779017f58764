"""``markerfit select``: a ranked gene table."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from markerfit.cli.data_options import NO_OPTIONS, DataOptions
from markerfit.cli.display import say, show_notes, show_table
from markerfit.cli.options import Data, Force
from markerfit.cli.outputs import check_table_name, refuse_input
from markerfit.errors import counted
from markerfit.runtime.events import progress
from markerfit.runtime.files import write_table
from markerfit.selection.devices import require_device

Method = Literal["mim", "mrmr", "jmi", "jmim", "cmim", "moderated-t", "welch", "anova", "wilcoxon", "entropy"]
ROWS_SHOWN = 10


def select(
    data: Data,
    /,
    *,
    label: str,
    output: Annotated[Path, Parameter(alias="-o")],
    method: Method = "jmi",
    k: Annotated[int, Parameter(name=("-k", "--k"), validator=validators.Number(gte=1))] = 50,
    bins: Annotated[int, Parameter(validator=validators.Number(gte=2, lte=16))] = 3,
    genes: Path | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    force: Force = False,
    reading: DataOptions = NO_OPTIONS,
) -> None:
    """Rank the genes that tell the classes apart.

    **Examples**

    ```
    markerfit select expression.tsv --samples samples.tsv --label status --method jmi -k 50 -o genes.tsv
    markerfit select expression.tsv --samples samples.tsv --label status --method moderated-t -o genes.csv
    ```

    Parameters
    ----------
    label
        The sample column that holds the classes.
    output
        The table to write: TSV, or CSV if its name ends in .csv.
    method
        An information criterion (the first five), or a test of each gene alone.
    k
        How many genes to list.
    bins
        Equal-frequency bins for the information criteria, 2 to 16.
    genes
        A file of gene ids or symbols. Only these are ranked.
    device
        Where the information criteria run. The result is the same.
    """
    check_table_name(output, force)
    require_device(device)
    from markerfit.preprocess.scale import detect_scale
    from markerfit.readers.gene_list import read_gene_list
    from markerfit.selection.table import at_equal_depth, gene_table

    cohort, labels = reading.read(data, sample_columns=[label]).labelled(label)
    refuse_input(output, [*cohort.sources, genes])
    scale = detect_scale(cohort.expression.to_numpy())  # A short gene list would say less about it.
    if scale == "counts":
        cohort = at_equal_depth(cohort)
    if genes is not None:
        ids, notes = read_gene_list(genes, cohort)
        cohort = cohort.take_features(cohort.expression.columns.isin(ids)).noting(*notes)
    with progress("Selecting genes"):
        table, notes = gene_table(cohort, labels, method.replace("-", "_"), k, bins, scale, device)
    write_table(table, output)
    show_notes([*cohort.notes, *notes])
    show_table(table.head(ROWS_SHOWN))
    n_samples, n_features = cohort.expression.shape
    say(
        f"Wrote {len(table):,} of {counted(n_features, 'feature')}, ranked by {method} on "
        f"{counted(n_samples, 'sample')}, to {output}. They were chosen on all of these samples, so "
        "cross-validating them here would overstate their accuracy; markerfit train gives a fair estimate."
    )
