"""Planning: from what the user typed to the cases to measure."""
