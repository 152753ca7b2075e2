"""The `hlolift` command that the package installs."""

import signal
import sys

from hlolift import _native


def main() -> int:
    # Python would only note an interrupt, and act on it once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv)
