"""Labels that come after their rows. `waiting` has the rules; `learner` is for scripts."""
