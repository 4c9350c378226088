"""Starts the `ringfold` program, which lies in this package.

It stands apart from `ringfold`, so that a command does not wait for NumPy to load.
"""

import os
import signal
import sys


def main() -> None:
    # An editable installation has two folders.
    places = [f"{folder}/ringfold" for folder in __path__]
    program = next((place for place in places if os.access(place, os.X_OK)), None)
    if program is None:
        sys.exit(f"ringfold: there is no program at {places[0]} (install the package again)")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # `ringfold NAME` looks for ringfold-NAME beside argv[0], which is then the environment's.
    os.execv(program, [os.path.realpath(sys.argv[0]), *sys.argv[1:]])
