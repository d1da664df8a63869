"""The River-facing classes: they check arguments, own the state and call the core."""
