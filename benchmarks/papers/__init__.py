"""Both papers' experiments: python -m benchmarks.papers DATA"""
