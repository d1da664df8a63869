"""From encoded rows to scaled examples, and the loop that takes them to a learner."""
