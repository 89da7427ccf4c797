"""Learning from a whole time-lapse: its mean, and what its raw frames prove to change.

A threshold here that names no other source was set on the drawn movies of the benchmarks, at
other seeds than the report's, and on the real series among the training stacks.
"""
