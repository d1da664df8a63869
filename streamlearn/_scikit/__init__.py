"""scikit-learn's conventions for estimators and their inputs, without needing it."""
