"""``markerfit validate``."""

from markerfit.cli.data_options import NO_OPTIONS, DataOptions
from markerfit.cli.options import (
    Columns,
    Data,
    Force,
    ModelFile,
    OutputFolder,
    Prevalence,
    Seed,
    command_line,
    model_path,
)


def validate(
    model: ModelFile,
    data: Data,
    /,
    *,
    columns: Columns,
    output: OutputFolder,
    prevalence: Prevalence = None,
    seed: Seed = 0,
    force: Force = False,
    reading: DataOptions = NO_OPTIONS,
) -> None:
    """Score a locked model on another labelled cohort, and write a report.

    Samples that the model was trained on are recognised and left out.

    **Examples**

    ```
    markerfit validate run/model.mkf cohort2.tsv --samples cohort2.csv --label status -o check
    markerfit validate run cohort3.xlsx --label status --batch site --prevalence 0.05 -o check
    ```
    """
    from markerfit.studies.folder import refuse_results

    refuse_results(output, force)

    from markerfit.cli.summaries import show_validation
    from markerfit.model.file import load
    from markerfit.studies import external
    from markerfit.studies.prediction import covariate_names, reading_for

    locked = load(model)
    run = external.validate(
        locked,
        columns.read(data, reading, covariate_names(locked), **reading_for(locked)),
        output,
        prevalence=prevalence,
        seed=seed,
        force=force,
        command=command_line.get(),
        model_file=model_path(model),
    )
    show_validation(run, output)
