"""Pages that stand alone, from the templates beside this file. Every value is escaped."""

import plotly.graph_objects as go
from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from harlab.experiments.protocol import LOADER, TEMPLATES

_TEMPLATES = TEMPLATES.overlay(loader=ChoiceLoader([PackageLoader("harlab.views"), LOADER]))


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def embedded(figure: go.Figure, script: bool = True) -> Markup:
    """A figure that needs no network. Only the first of a page needs plotly's `script`."""
    settings = {"displayModeBar": False}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=script, config=settings))
