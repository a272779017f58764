"""Each mistake exits with 2 and one paragraph that gives cause and remedy, and leaves nothing behind."""

import re
from pathlib import Path

import pytest

from tests.support.commands import refusal, write_cohort

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label lable", "no sample column 'lable'. Did you mean 'label'"),
        ("--label same", "one class"),
        ("--label rare", "at least 3 samples.*'x'.*--no-estimate"),
        ("--label sample", "30 classes"),
        ("--label label --where label=class0", "one class"),
        ("--label label --group nobody", "no sample column 'nobody'"),
        ("--label label --group same", "one subject"),
        ("--label label --batch site", "no sample column 'site'"),
        ("--label label --covariates label", "is the label"),
        ("--label label --join-covariates", "--covariates"),
        ("--label label --covariates code --join-covariates", "'code' has 30 categories.*model file"),
        ("--label label --batch-correction combat", "--batch"),
        ("--label label --positive tumour", "'tumour' is not a label.*'class0'"),
        ("--label label --target-sensitivity 90", "0.9 for 90%"),
        ("--label label --prevalence 5", "--prevalence cannot be 5"),
        ("--label label --folds 1", "--folds cannot be 1"),
        ("--label label --time-limit 0", "--time-limit cannot be 0"),
        ("--label label --jobs 0", "jobs cannot be 0"),
        ("--label label --max-genes few", "--max-genes"),
        ("--label label --max-genes 0", "cannot have 0 genes"),
        ("--label label --no-estimate --permutations 9", "needs the estimate"),
        ("--label label --genes absent.txt", "absent.txt"),
        ("--label label --method svm", "forward-svm"),
        ("--label label --p-threshold 0.1", "--p-threshold does not apply to 'ito', only to 'cuckoo'"),
        ("--label label --method ridge --voting soft", "--voting does not apply to 'ridge'"),
        ("--label label --method cuckoo --device cuda", "--device does not apply"),
        ("--label label --colour red", "--colour.*markerfit train --help"),
        ("", "--label"),
    ],
)
def test_bad_options(options, message):
    data = write_cohort(same="x", rare=["x", "x", *["y"] * 28], code=[f"P{i}" for i in range(30)])
    assert re.search(message, refusal("train", *data, *options.split(), "-o", "run"))
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("cohort-samples.csv", "s0_", "patient", "patient0"),
        ("cohort.tsv", r"(?m)^(g7\t)[^\t]+", r"\1high", "'high'"),
        ("cohort.tsv", r"s0_1\t", "s0_0\t", "s0_0"),
        ("cohort-samples.csv", "s0_1,", "s0_0,", "s0_0"),
        ("cohort.tsv", r"(?s).+", "", "cohort.tsv"),
    ],
    ids=["ids that do not match", "text in a cell", "repeated id", "repeated id in the sheet", "empty file"],
)
def test_bad_files(name, pattern, replacement, message):
    data = write_cohort(note=range(30))
    Path(name).write_text(re.sub(pattern, replacement, Path(name).read_text()))
    assert message in refusal("train", *data, "--label", "label", "-o", "run")
    assert not Path("run").exists()


@pytest.mark.parametrize("command", ["train", "compare", "validate model.mkf"])
def test_results_are_refused_before_anything_is_read(command):
    Path("run").mkdir()
    Path("run/results.json").write_text("{}")
    assert "--force" in refusal(*command.split(), "absent.tsv", "--label", "label", "-o", "run")


def test_a_folder_that_cannot_be_made():
    message = refusal("train", *write_cohort(), "--label", "label", "-o", "cohort.tsv/run")
    assert "cohort.tsv/run: Not a directory" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--methods ito", "two or more"),
        ("--methods ito,svm", "'svm'"),
        ("--covariates age", "--join-covariates"),
    ],
)
def test_bad_comparisons(options, message):
    data = write_cohort(age=range(30))
    assert message in refusal("compare", *data, "--label", "label", *options.split(), "-o", "run")
    assert not Path("run").exists()
