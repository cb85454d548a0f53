"""The `planish` command."""

import signal
import sys

from planish import _engine


def main() -> None:
    """Runs the command line that the Rust binary has."""
    # Python's own handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_engine.main(sys.argv))


if __name__ == "__main__":
    main()
