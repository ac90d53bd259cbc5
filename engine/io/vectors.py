"""pyogrio, through which all vector files are read and written."""

from ..core.process import as_if_without

with as_if_without("pandas"):
    import pyogrio

__all__ = ["pyogrio"]
