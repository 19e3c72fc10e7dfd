"""The `packtrain` command, and `python -m packtrain`: both become the program in the package."""

import os
import signal
import sys

from ._installation import PROGRAM, environment


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(PROGRAM, ["packtrain", *sys.argv[1:]], environment())
    except OSError as error:
        sys.exit(f"packtrain: cannot start {PROGRAM}: {error.strerror}; install packtrain again")


if __name__ == "__main__":
    main()
