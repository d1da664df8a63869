"""The server on loopback: `python -m benchmarks.serving.latency`, and `.soak`."""
