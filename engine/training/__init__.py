"""Training: labelled trees, augmentation, the loop and calibration."""
