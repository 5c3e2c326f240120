"""Designs: the only place that looks at how X is stored, and plans how the loop will read it."""

from biht_repro.designs.lazy import lazy_bytes, lazy_gaussian, lazy_product
from biht_repro.designs.planning import copy_bytes, prepare
from biht_repro.designs.stored import (
    MAX_SIDE,
    Design,
    as_design,
    require_finite,
    take_columns,
    with_columns,
    with_rows,
)

__all__ = [
    "MAX_SIDE",
    "Design",
    "as_design",
    "copy_bytes",
    "lazy_bytes",
    "lazy_gaussian",
    "lazy_product",
    "prepare",
    "require_finite",
    "take_columns",
    "with_columns",
    "with_rows",
]
