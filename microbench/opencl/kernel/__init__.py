"""`microbench kernel`: time, verify and tune a user's own .cl files.

The modules here run in the parent, and those in `running` in workers. Both use `launch`.
"""
