"""A record of how results came out: one HTML page, with a CSV file beside it."""
