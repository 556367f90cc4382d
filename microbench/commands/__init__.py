"""The syntax of measuring commands: from their words to jobs. `ab` reads it for each side."""
