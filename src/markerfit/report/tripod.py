"""The TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378), in our words, and what a run can answer."""

from dataclasses import dataclass

from markerfit.errors import counted
from markerfit.report import prose, recipe
from markerfit.report.runs import Run, TrainRun, ValidateRun
from markerfit.report.verdict import main_result
from markerfit.report.words import joined
from markerfit.validation.results import Evaluation

_TOPICS = {
    "1": "Title that names the kind of study, the population and the outcome",
    "2": "Abstract",
    "3a": "Clinical context, and why a model is needed",
    "3b": "Who the model is for, and who would use it",
    "3c": "Known health inequalities",
    "4": "Aims",
    "5a": "Where the data came from, and whom they represent",
    "5b": "Dates of recruitment and follow-up",
    "6a": "Setting and centres",
    "6b": "Who was eligible",
    "6c": "Treatments received",
    "7": "Preprocessing and quality checks",
    "8a": "How the outcome was defined and assessed",
    "8b": "Who assessed the outcome",
    "8c": "Blinding of the outcome's assessment",
    "9a": "Candidate predictors",
    "9b": "How and when predictors were measured",
    "9c": "Who assessed the predictors",
    "10": "Why the study is this size",
    "11": "Missing data",
    "12a": "How the data were split",
    "12b": "How predictors were transformed",
    "12c": "Kind of model, its building and internal validation",
    "12d": "How differences between clusters were examined",
    "12e": "Measures of performance",
    "12f": "How the model was updated",
    "12g": "How predictions were computed",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "Output and thresholds",
    "16": "Differences between training and evaluation data",
    "17": "Ethical approval and consent",
    "18a": "Funding",
    "18b": "Conflicts of interest",
    "18c": "Protocol",
    "18d": "Registration",
    "18e": "Access to the data",
    "18f": "Access to the code",
    "19": "Involvement of patients and the public",
    "20a": "Flow of participants",
    "20b": "Characteristics of participants",
    "20c": "Predictors and outcome, against the training data",
    "21": "Numbers in each analysis",
    "22": "The full model",
    "23a": "Performance with intervals",
    "23b": "Performance across clusters",
    "24": "Results of updating",
    "25": "Interpretation",
    "26": "Limitations",
    "27a": "Poor or missing input in use",
    "27b": "Expertise that users need",
    "27c": "Next steps",
}
_UNWEIGHTED = ("cuckoo", "ito-paper")
_DEVELOPMENT_ONLY = ("9a", "12a", "12b", "12c", "15", "22", "27a", "27b")
_EVALUATION_ONLY = ("12f", "12g", "20c", "24")


@dataclass(frozen=True)
class Item:
    """An item of the checklist. Its answer is empty where only the author can give one."""

    number: str
    topic: str
    answer: str


def checklist(run: Run) -> list[Item]:
    """The items that apply to this kind of study."""
    answers, skipped = _shared_answers(run), set(_EVALUATION_ONLY)
    if isinstance(run, ValidateRun):
        answers, skipped = answers | _evaluation_answers(run), set(_DEVELOPMENT_ONLY)
    elif isinstance(run, TrainRun):
        answers |= _development_answers(run)
    return [Item(key, topic, answers.get(key, "")) for key, topic in _TOPICS.items() if key not in skipped]


def _shared_answers(run: Run) -> dict[str, str]:
    result, audit, numbers = main_result(run), run.batch_audit, prose.cohort(run)
    if isinstance(result, Evaluation):
        sizes = joined(dict.fromkeys(f"{n:,}" for n in result.folds["n_train"].agg(["min", "max"])))
        numbers += f" The outer folds trained on {'between ' * (' and ' in sizes)}{sizes} of them."
    left_out = audit.left_out if audit is not None else None
    return {
        "12a": prose.estimation(run),
        "12d": prose.batches(run),
        "12e": prose.measures(run),
        "18f": "The command, settings and versions under \u201cRepeating this run\u201d."
        * bool(run.provenance.command),
        "21": numbers,
        "23a": prose.performance(run),
        "23b": f"With each batch held out in turn, MCC {left_out['mcc']}." if left_out else "",
    }


def _development_answers(run: TrainRun) -> dict[str, str]:
    model = run.model
    return {
        "7": recipe.preprocessing(run),
        "9a": f"{counted(run.expression.shape[1], 'feature')} were measured. {recipe.candidates(run)}",
        "11": recipe.gaps(run) or "No expression value was missing in the samples analysed.",
        "12b": "As in item 7. Any further scaling was learnt in training and is part of the model.",
        "12c": recipe.building(run),
        "13": "No sample was dropped, repeated or synthesised to balance the classes."
        + " Learners weighted the classes equally, and calibration followed."
        * (model.method not in _UNWEIGHTED),
        "15": recipe.output(model),
        "22": "The file model.mkf holds the whole model; markerfit predict applies it.",
        "27a": "Prediction fills missing values with training means and flags the call where they matter. It "
        "refuses a table that lacks too many important genes"
        + (", and flags samples unlike the training samples." if model.guard else "."),
    }


def _evaluation_answers(run: ValidateRun) -> dict[str, str]:
    validation = run.validation
    by_batch = validation.by_batch
    scores = [] if by_batch is None else by_batch.loc[by_batch["metric"] == "mcc", "value"].dropna().tolist()
    return {
        "7": recipe.preprocessing(run),
        "11": "Missing values and absent genes were given their training means.",
        "12f": "The model was not updated.",
        "12g": prose.locked_model(run),
        "20c": f"The signature's genes lay a median of {validation.median_shift:.2f} standard deviations "
        f"from their training means, and {counted(validation.n_unusual, 'sample')} looked "
        "unlike the training data.",
        "21": f"{prose.cohort(run)} {prose.exclusions(run)}",
        "23b": f"Within batches, MCC ranged from {min(scores):.2f} to {max(scores):.2f}."
        if scores[1:]
        else "",
        "24": "The model was not updated.",
    }
