"""The engine: from jobs to cases, through rounds of workers, to a saved result."""
