"""What the row loop drives: a map with a space under SGD, and combinations of those."""
