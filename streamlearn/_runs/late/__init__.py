"""Labels that come after their rows.

`waiting` has the rules. `batches` applies them to a run, and `public` a row at a time.
"""
