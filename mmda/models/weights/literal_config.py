"""The config text inside an MMDetection checkpoint, read without running it."""

import ast
import re
from typing import Any

from mmda.errors import InputError
from mmda.settings.changes import merged

_FILE_NAME = re.compile(r"^[^\s=#][^=\n]*\.py[ \t\r]*$", re.MULTILINE)


class _Literals(ast.NodeTransformer):
    """Rewrites dict(a=1) as {"a": 1}, and an earlier setting's name as its value, for `ast.literal_eval`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (isinstance(node.func, ast.Name) and node.func.id == "dict") or node.args:
            return node
        return ast.Dict(
            [ast.Constant(each.arg) for each in node.keywords], [self.visit(k.value) for k in node.keywords]
        )

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(self.settings[node.id]) if node.id in self.settings else node


def literal_settings(text: str) -> dict[str, Any]:
    """The top-level settings that are plain data.

    Files of 2020 hold each inherited file's name and then its text, so later settings merge over earlier ones.
    """
    settings: dict[str, Any] = {}
    try:
        for node in ast.parse(_FILE_NAME.sub("", text)).body:
            if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
                try:
                    settings = merged(settings, {name.id: ast.literal_eval(_Literals(settings).visit(node.value))})
                except ValueError:
                    if name.id == "model":  # the others need not be plain
                        raise
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            "The config inside the checkpoint is not plain data, so it is not read. Name its file by --init-config."
        ) from error
    return settings
