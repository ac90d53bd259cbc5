"""What the engine can be asked and how it answers. QGIS imports this: standard library only."""
