"""`microbench dispatch`: where each microsecond of a launch goes."""
