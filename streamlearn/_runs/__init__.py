"""Taking a model through sources: training, predicting and tuning, for any front end.

A `run.Run` is a model with all that is known about its pass so far. `training.Training` opens the
sources and outputs for one, and feeds it. Nothing here prints or knows of flags: news goes to a
`listener.Listener`, and a refusal that a front end may want to reword is one of `errors`.

This file imports nothing, so that a front end loads only the modules that it uses.
"""
