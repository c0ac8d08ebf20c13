#!/usr/bin/env python3
"""The same as `mmda test`."""

import sys

from mmda.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
