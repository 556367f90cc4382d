"""The worker processes. They may run under another interpreter, so they need only the standard
library.

The parent sends pickled calls, and a worker sends back the messages in `protocol`. Every worker
runs the same loop, in one of three places in a small tree:

    keeper      A fresh interpreter. It runs no user code, so it can always end its descendants.
    template    Its child. It imports a fixture's module, and opens no device.
    visitor     A child of that. It measures one case, or several if their fixture allows.
"""
