"""Where θ lives. `space` has the interface, and each other module is one space."""
