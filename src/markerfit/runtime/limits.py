"""The largest matrix that markerfit accepts, checked before anything is allocated."""

from markerfit.errors import InputError

MAX_SAMPLES = 50_000
MAX_FEATURES = 10_000_000
MAX_VALUES = 4_000_000_000
MAX_CLASSES = 100


def check_size(n_samples: int, n_features: int, source: str) -> None:
    """Refuse a matrix past the limits. ``source`` names the file or argument."""
    for count, limit, noun in (
        (n_samples, MAX_SAMPLES, "samples"),
        (n_features, MAX_FEATURES, "features"),
        (n_samples * n_features, MAX_VALUES, "values"),
    ):
        if count > limit:
            raise InputError(
                f"{source} has {count:,} {noun}, and the limit is {limit:,}. "
                "Check that the input is whole and the right way round, or keep a part of it."
            )
