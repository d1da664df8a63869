"""The feature maps φ. `feature_map` has the interface."""
