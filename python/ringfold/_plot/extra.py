"""The optional libraries."""

import importlib


def require(library: str, purpose: str, extra: str = "plots") -> None:
    try:
        importlib.import_module(library)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {library} ({error}); pip install 'ringfold[{extra}]' brings it",
            name=error.name,
        ) from error
