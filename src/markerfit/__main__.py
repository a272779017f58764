"""``python -m markerfit``."""

import sys

from markerfit.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
