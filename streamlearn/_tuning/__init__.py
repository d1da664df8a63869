"""Chooses options from a grid on held-out rows, for streaming and in-memory models."""
