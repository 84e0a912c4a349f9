"""The keys of the `fit` statement, which are also flags of `run` and keywords of `Model.fit`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, cast

from fgdsl.errors import Error, Span, did_you_mean

CHOICES = {
    "method": ("count", "gradient", "em", "pseudolikelihood", "cd", "pcd"),
    "inference": ("exact", "loopy", "gibbs"),
}
LEAST_WHOLE = {"restarts": 1, "seed": 0, "max_iter": 0, "sweeps": 1, "bp_iter": 1}


@dataclass(frozen=True)
class FitOptions:
    """None leaves the choice to the plan."""

    method: str | None = None
    inference: str | None = None
    prior: float = 0.0
    l2: float = 0.0
    restarts: int | None = None
    seed: int = 0
    max_iter: int | None = None
    tol: float | None = None
    step: float | None = None
    sweeps: int | None = None
    damping: float | None = None
    bp_iter: int | None = None

    def updated(self, changes: Mapping[str, object], span: Span | None = None) -> "FitOptions":
        checked = {key: _checked(key, value, span) for key, value in changes.items() if value is not None}
        return replace(self, **checked)


KEYS = tuple(field.name for field in fields(FitOptions))


def _checked(key: str, value: object, span: Span | None) -> Any:
    if key not in KEYS:
        raise Error(f"unknown fit option {key}; the options are {', '.join(KEYS)}", span, did_you_mean(key, KEYS))
    if key in CHOICES:
        if value not in CHOICES[key]:
            hint = did_you_mean(str(value), CHOICES[key])
            raise Error(f"{key} must be one of {', '.join(CHOICES[key])}, not {value}", span, hint)
        return value
    number = float(value) if isinstance(value, Real) and -1e300 < cast(float, value) < 1e300 else math.nan
    if key in LEAST_WHOLE:
        wanted, valid = f"a whole number from {LEAST_WHOLE[key]}", number.is_integer() and number >= LEAST_WHOLE[key]
    elif key == "damping":
        wanted, valid = "at least 0 and below 1", 0 <= number < 1
    elif key == "step":
        wanted, valid = "a number above 0", number > 0
    else:
        wanted, valid = "a number from 0", number >= 0
    if not valid:
        raise Error(f"{key} must be {wanted}, not {value}", span)
    return int(number) if key in LEAST_WHOLE else number
