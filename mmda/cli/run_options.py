"""What the commands that run a config share."""

import argparse
import os
from typing import Any


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", metavar="DIR", help="where the run's files go (default: under work_dirs)")
    parser.add_argument("--amp", action="store_true", help="use 16-bit convolutions, whatever the hardware")
    add_cfg_options(parser)
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], help="who started the ranks")
    parser.add_argument("--local-rank", "--local_rank", type=int, help=argparse.SUPPRESS)


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        type=_setting,
        metavar="KEY=VALUE",
        help="override config settings, such as train_cfg.max_iters=2",
    )


def cfg_options(args: argparse.Namespace) -> dict[str, Any]:
    if not args.cfg_options:
        return {}
    import mmda.compat  # noqa: F401, I001
    from mmengine.config import DictAction

    parsed = argparse.Namespace()
    DictAction([], "options")(argparse.ArgumentParser(), parsed, args.cfg_options)
    return parsed.options


def config_options(args: argparse.Namespace) -> dict[str, Any]:
    if args.local_rank is not None:
        os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    flags = {"work_dir": args.work_dir, "launcher": args.launcher, "precision": "amp" if args.amp else None}
    return cfg_options(args) | {key: value for key, value in flags.items() if value is not None}


def describe_results(results: dict[str, Any]) -> str:
    from mmda.scoring import format_scores

    tables = [f"Scores on the {domain} domain\n{format_scores(each)}\n" for domain, each in results["scores"].items()]
    if before := results.get("source_only_scores", {}).get("target", {}).get("AP50"):
        which = "The starting model" if list(results["data"]["train"]) == ["target"] else "Source only"
        tables.append(f"{which} scores {before:.1f} AP50 on the target.\n")
    if members := results.get("members"):
        alone = results["student_scores"].get("target", {}).get("AP50")
        score = "" if alone is None else f", and scores {alone:.1f} AP50 on the target"
        tables.append(
            f"model.pth is a committee of {', '.join(members)}.\nstudent.pth is far smaller and faster{score}.\n"
        )
    tables += [f"Warning: {warning}\n" for warning in results.get("warnings", ())]
    verdict = results.get("verdict") or {}
    if verdict:
        tables.append(_describe_verdict(verdict))
    tables.append(f"The run's files are in {results['work_dir']}")
    if verdict.get("outcome") == "hurt":
        judged = "student.pth" if members else "model.pth"
        tables.append(f"Adapting seems to have hurt. In place of {judged}, use {results['baseline']}")
    return "\n".join(tables)


def _describe_verdict(verdict: dict[str, Any]) -> str:
    from mmda.formats.problems import listed

    by_outcome: dict[str, list[str]] = {}
    for name, own in verdict.get("per_class", {}).items():
        by_outcome.setdefault(own["outcome"], []).append(name)
    lines = [f"Verdict: {verdict['outcome']}. {verdict['reason']}"]
    if sum(map(len, by_outcome.values())) > 1:
        lines += [f"  {outcome}: {listed(names, 20)}" for outcome, names in by_outcome.items()]
    return "\n".join([*lines, *filter(None, [verdict.get("reliability")]), ""])


def _setting(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, got '{text}'")
    return text
