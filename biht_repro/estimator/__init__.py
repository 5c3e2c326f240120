"""The scikit-learn interface.

`search` is the method. It reads X through `standardised` and its `passes`, keeps a few `columns`,
finds a `direction` by BIHT, and refines it with `logistic` and `exchange`.
"""

from biht_repro.estimator.classifier import BIHTClassifier
from biht_repro.estimator.cross_validation import BIHTClassifierCV

__all__ = ["BIHTClassifier", "BIHTClassifierCV"]
