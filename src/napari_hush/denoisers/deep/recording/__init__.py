"""Learning from a whole time-lapse: its mean, and what its raw frames prove to change."""
