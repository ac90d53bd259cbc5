"""Scores, figures and the report page."""
