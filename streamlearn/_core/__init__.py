"""The streaming mathematics, compiled. Start reading at `sgd`."""
