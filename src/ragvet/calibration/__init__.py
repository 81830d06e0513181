"""People's labels, and what they do for judges: calibration, panels, review and audit."""
