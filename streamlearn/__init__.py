"""One-pass online learning with a live risk certificate."""
