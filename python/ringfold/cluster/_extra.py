"""The libraries that ringfold needs only for clusters."""

import importlib


def require(*modules: str) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise ImportError(
                f"a cluster needs {module}: pip install 'ringfold[cluster]' ({error})"
            ) from error
