"""The scheduler: runs workers in rounds, watches them, and decides when to stop."""
