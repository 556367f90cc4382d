"""Choosing which configurations to try. Nothing here measures anything."""
