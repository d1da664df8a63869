"""The command line.

Each module in `commands` declares its flags and imports the rest only when it runs, so that
`--help` is quick. `training.Run` learns from any source of batches, and `checkpoint` keeps a run.
"""
