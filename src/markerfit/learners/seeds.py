"""Making any scikit-learn estimator repeatable."""

from typing import Any

from sklearn.base import clone


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy whose unset ``random_state`` parameters, its parts' included, are ``seed``."""
    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**32))
