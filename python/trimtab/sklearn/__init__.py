"""A search over an estimator's parameters, with the interface of scikit-learn's own searches."""

from ._search import SearchCV

__all__ = ["SearchCV"]
