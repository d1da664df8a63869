"""Learning on a Dask cluster, in rounds.

The files are dealt into `shards`. In each of the `rounds`, a task for each shard takes the shared
model through its next rows, and the driver merges the results. Tasks change nothing outside
themselves, so Dask can run one again when its worker dies.
"""
