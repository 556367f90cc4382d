"""The worker's half of `microbench kernel`."""
