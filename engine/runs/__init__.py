"""A run's folder: its files, and publishing them whole."""
