"""The result: its model, its file and its journal."""
