"""The Python API. Reading results is apart from measuring, so that it imports no engine."""
