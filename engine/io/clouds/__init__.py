"""Point clouds: reading them into metres about a local origin, and writing results back."""

from ...core.process import as_if_without

with as_if_without("requests"):
    import laspy  # noqa: F401
