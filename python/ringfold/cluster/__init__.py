"""A job shared between dask workers. dask is imported only when one is run."""

from ringfold.cluster._call import integrate_scans

__all__ = ["integrate_scans"]
