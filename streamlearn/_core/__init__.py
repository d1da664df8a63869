"""Compiled code: arrays and scalars in, no I/O and no River."""
