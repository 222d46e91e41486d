"""The commands ulplab and ulplab-plot."""

import os
import signal
import sys

from ulplab import _core


def main() -> int:
    # As in any other program. Python would put off the first, and ignore the second.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.command(tuple(sys.argv[1:]), (sys.executable, "-P", "-m", "ulplab"))


def plot() -> int:
    os.environ.pop("MPLBACKEND", None)  # A notebook's may not be installed, and only files are drawn.
    from ulplab_plots.main import main as draw

    return draw(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
