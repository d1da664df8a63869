"""A run that is fed by requests, a record at a time, in place of sources.

`requests` parses them, `intake` reads their records as the model does, and `run` answers and learns
them. `service` puts that behind a lock, and makes it durable with a `journal` and a checkpoint.
"""
