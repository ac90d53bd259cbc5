"""From a cloud to measured trees: ground, a method built on DBSCAN, then measurements."""

from ..commands import make_callable

make_callable(__name__)
