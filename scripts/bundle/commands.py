"""Runs other programs, which are heard only if they fail."""

import os
import subprocess
import sys
from pathlib import Path


def output_of(*command: str | Path, **variables: Path) -> str:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{run.stdout}{run.stderr}")
    return run.stdout
