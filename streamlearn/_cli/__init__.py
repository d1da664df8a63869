"""The command line: flags become arguments for `_runs`, and its results become text.

Each module in `commands` declares its flags and imports the rest only when it runs, so that
`--help` is quick.
"""
