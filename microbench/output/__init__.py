"""Results as text, exports, charts and a report. Nothing here measures."""
