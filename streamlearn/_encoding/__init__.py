"""From the names, values and labels that users give to the coordinates that the core reads."""
