"""Runs as scripts see them: `sl.train` and `sl.train_on_cluster`."""
