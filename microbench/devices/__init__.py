"""OpenCL devices as the parent sees them: through workers, never through a driver."""
