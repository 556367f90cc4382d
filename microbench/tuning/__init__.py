"""`microbench kernel`: time, verify and tune a user's own .cl files. This is the parent's half."""
