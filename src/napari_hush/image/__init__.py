"""An array with its axes and calibration, and its missing pixels."""
