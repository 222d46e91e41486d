#!/usr/bin/env python3
"""Draws ulplab's records, and writes one report of them."""

import sys

try:
    from ulplab_plots.main import main
except ModuleNotFoundError as error:
    print(f"ulplab-plot: {error}; install matplotlib 3.6 or later for {sys.executable}", file=sys.stderr)
    sys.exit(3)

sys.exit(main(sys.argv[1:]))
