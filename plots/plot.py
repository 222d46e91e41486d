#!/usr/bin/env python3
"""Draws ulplab's records, and writes one report of them."""

# Any Python back to 2.7 must get as far as handing over to a newer one, so no f-strings and no pathlib.
# ruff: noqa: PTH113, PTH118, PTH120, UP036

import os
import subprocess
import sys

HANDED_OVER = "ULPLAB_PLOT_HANDED_OVER"

# It draws only into files, and a notebook's backend may not be installed for this Python.
os.environ.pop("MPLBACKEND", None)

if sys.version_info < (3, 11):
    problem = "it needs Python 3.11 or later, and " + sys.executable + " is " + sys.version.split()[0]
else:
    try:
        from ulplab_plots.main import main
    except ImportError as error:
        problem = str(error) + "; install matplotlib 3.6 or later for " + sys.executable
    else:
        sys.exit(main(sys.argv[1:]))

# In a checkout, scripts/run has installed matplotlib for a Python that need not be the first on the PATH.
script = os.path.realpath(__file__)
finder = os.path.join(os.path.dirname(os.path.dirname(script)), "scripts", "find-python")
if HANDED_OVER not in os.environ and os.path.isfile(finder):
    os.environ[HANDED_OVER] = "1"
    try:
        python = subprocess.check_output([finder], universal_newlines=True).rstrip("\n")
        os.execvp(python, [python, script] + sys.argv[1:])  # noqa: RUF005
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        problem += " (scripts/find-python named no other that starts: " + str(error) + ")"

sys.stderr.write("ulplab-plot: " + problem + "\n")
sys.exit(3)
