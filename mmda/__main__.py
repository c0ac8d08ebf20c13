"""`python -m mmda` is the `mmda` command."""

import sys

from mmda.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
