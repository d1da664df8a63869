"""Measures the learning rates that the theory predicts. Run `python -m benchmarks.rates`."""
