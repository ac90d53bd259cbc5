"""Ground truth: field sheets, species names and matching."""
