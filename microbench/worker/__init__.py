"""The worker process. It may run under another interpreter, so it needs only the standard library.

The parent sends pickled calls and the worker sends back the messages in `protocol`.
"""
