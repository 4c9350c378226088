"""Runs some of the installed pyFAI's tests under accelerate(), and prints the outcome as JSON.

A test that asks for a download is skipped.
"""

import contextlib
import json
import logging
import sys
import unittest

import ringfold
from pyFAI.test.utilstest import UtilsTest


def refuse_download(*names):
    raise unittest.SkipTest(f"needs {names}")


def main():
    UtilsTest.getimage = UtilsTest.resources.getfile = UtilsTest.resources.getdir = refuse_download
    UtilsTest.WITH_OPENCL_TEST = False
    logging.getLogger().handlers = [logging.NullHandler()]
    outcome = unittest.TestResult()
    with ringfold.accelerate() as handle, contextlib.redirect_stdout(sys.stderr):
        for name in sys.argv[1:]:
            unittest.defaultTestLoader.loadTestsFromName(f"pyFAI.test.test_{name}").run(outcome)
    faults = {str(test): trace for test, trace in outcome.failures + outcome.errors}
    counts = {"accelerated": handle.accelerated, "fallbacks": handle.fallbacks}
    print(json.dumps({"run": outcome.testsRun, "faults": faults, **counts}))


if __name__ == "__main__":
    main()
