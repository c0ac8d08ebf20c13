"""Filling in a template, in which every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader

from mmda.report.drawing import class_colour
from mmda.report.score_view import score_view


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("mmda.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["score"] = lambda value: "no labels" if value is None else f"{value:.1f}"
    environment.filters["colour"] = lambda label: "#{:02x}{:02x}{:02x}".format(*class_colour(int(label)))
    environment.filters["view"] = score_view
    return environment.get_template(template).render(**values)
