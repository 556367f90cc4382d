"""From samples to what a result concludes: figures, warnings, fits and rankings."""
