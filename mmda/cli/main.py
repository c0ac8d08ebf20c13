"""Parses the command line, runs one command, and prints its result or its error.

A command is a module whose docstring is its help, with:
    add_arguments(parser)
    run(args) -> dict      plain JSON data; "ok": False makes the exit status 1
    describe(result) -> str
It imports nothing heavy until `run`, so that `--help` is instant.
"""

import argparse
import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from mmda import __version__, apis
from mmda.cli import adapt, check, export, pick, predict, report, score, test, train
from mmda.errors import MmdaError, Stopped

COMMANDS = [adapt, check, predict, pick, score, export, report, train, test]


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name that the terminal cannot show
    try:
        with _stdout_to_stderr():
            _load(args.command)
            result = args.module.run(args)
        if os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ:
            print(json.dumps(result, indent=2) if args.json else args.module.describe(result), flush=True)
    except BrokenPipeError:  # as in `mmda check ... | head`; Python would complain again on exit
        _silence(sys.stdout.fileno())
        return 1
    except (MmdaError, OSError) as error:  # an OSError names its file: a full disk, a read-only folder
        print(f"mmda {args.command}: {'' if isinstance(error, Stopped) else 'error: '}{error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        print(f"mmda {args.command}: interrupted", file=sys.stderr)
        return 130
    return 0 if result.get("ok", True) else 1


def _load(command: str) -> None:
    """Import what the command needs, and exempt that from garbage collection, which would take a second at exit."""
    atexit.register(_silence, 2)  # after every other handler, Triton would list its exempt objects as leaks
    getattr(apis, "evaluate" if command == "test" else command)
    gc.freeze()  # not later: a file that a user's hook leaves open must still be collected, and so flushed


def _silence(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmda", description="Adapt an object detector to a new domain.")
    parser.add_argument("--version", action="version", version=f"mmda {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in COMMANDS:
        text = module.__doc__ or ""
        command = commands.add_parser(module.__name__.split(".")[-1], help=text.split("\n")[0], description=text)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print only JSON on standard output")
        command.set_defaults(module=module)
    return parser


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keep standard output for the result, whatever libraries and child processes print."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
