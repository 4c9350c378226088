"""The messages and exit codes that the programs written in Python share."""

import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ringfold._errors import DataWarning, Error, UsageError


class _Terminated(KeyboardInterrupt):
    pass


def say(message: object) -> None:
    print(f"ringfold: {message}", file=sys.stderr)


def exit_code_of(interruption: KeyboardInterrupt) -> int:
    return 128 + (signal.SIGTERM if isinstance(interruption, _Terminated) else signal.SIGINT)


@contextmanager
def _as_a_program() -> Iterator[None]:
    """Each warning is one line, once, and SIGTERM unwinds, so that temporary files are removed."""
    said: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"warning: {message}")

    def terminate(*_: object) -> None:
        raise _Terminated

    previous = signal.signal(signal.SIGTERM, terminate)
    # As the native program does, also where the shell has it ignored.
    previous_ctrl_c = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)
        signal.signal(signal.SIGINT, previous_ctrl_c)


def run_program(work: Callable[[], int], *, failure: str, interruption: str) -> int:
    """Returns the exit code. `failure` introduces an error that is not one of ours."""
    try:
        with _as_a_program():
            return work()
    except UsageError as error:
        say(f"{error} (see --help)")
        return 2
    except (Error, ImportError) as error:
        say(error)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        say("out of memory (fewer bins need less)")
    except KeyboardInterrupt as caught:
        say(interruption)
        return exit_code_of(caught)
    except Exception as error:
        say(f"{failure}: {type(error).__name__}: {error}")
    return 1
