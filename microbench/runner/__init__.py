"""One run from start to end: plan, measure, conclude and save."""
