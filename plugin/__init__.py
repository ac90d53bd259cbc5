"""QGIS glue. It sees `engine.jobs`, and nothing else of the engine."""
