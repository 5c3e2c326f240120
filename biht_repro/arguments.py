"""Checks of arguments, with messages that name the argument and the value found."""

import math
from collections.abc import Collection, Hashable
from numbers import Real
from typing import Any

import numpy as np


def whole(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if (type(value) is int or (_is_real(value) and value % 1 == 0)) and low <= value <= high:
        return int(value)
    allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {allowed}, got {value!r}")


def positive(name: str, value: Any) -> float:
    """Return `value` as a float, if it is finite and above zero."""
    if _is_real(value) and value > 0:
        return float(value)
    raise ValueError(f"{name} must be a positive, finite number, got {value!r}")


def between(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float, if it lies in [low, high)."""
    if _is_real(value) and low <= value < high:
        return float(value)
    raise ValueError(f"{name} must be at least {low:g} and below {high:g}, got {value!r}")


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, if it is one; the text "false" would otherwise count as true."""
    if type(value) is bool or (isinstance(value, Hashable) and value in (True, False)):
        return bool(value)
    raise ValueError(f"{name} must be True or False, got {value!r}")


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`; otherwise name the nearest ones."""
    if isinstance(value, str) and value in choices:
        return value
    from difflib import get_close_matches

    nearest = get_close_matches(str(value).lower(), list(choices))
    hint = f"did you mean {', '.join(nearest)}?" if nearest else f"choose {', '.join(choices)}"
    raise ValueError(f"unknown {name} {value!r}: {hint}")


def real_array(name: str, value: Any) -> np.ndarray:
    """`value` as an array of booleans, integers or floats."""
    if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; fill or drop its masked entries first")
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error
    require_real(name, array.dtype)
    return array


def require_real(name: str, dtype: np.dtype) -> None:
    """Refuse any type but booleans, integers and floats."""
    if dtype.kind not in "biuf":
        found = {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, dtype)
        raise ValueError(f"{name} must hold real numbers, got {found}")


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written: it guards the caller's data, and halves the signatures."""
    view = array.view()
    view.setflags(write=False)
    return view


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
