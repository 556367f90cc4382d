"""Comparisons: live and interleaved, or of saved results."""
