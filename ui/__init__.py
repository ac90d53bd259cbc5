"""The widgets. Like `plugin`, they see `engine.jobs` and nothing else of the engine."""
