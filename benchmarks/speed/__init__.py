"""streamlearn against its peers on the same work: `python -m benchmarks.speed [NAME...]`."""
