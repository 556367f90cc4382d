"""`--cluster`: a run on the machines of a Dask scheduler.

The client sends each machine the whole run, with its files. A machine plans it, measures its share
as a local run would, and sends its journal back as that grows. So a lost share is simply resumed.

    client -> bundle -> (Dask) -> task -> share -> (journal, result) -> merging
"""
