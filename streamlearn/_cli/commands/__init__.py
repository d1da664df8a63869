"""One module for each command, with `declare(parser)` and `run(args)`."""
