"""The templates of the cards. Other pages use the same settings, and extend page.html too."""

import jinja2

LOADER = jinja2.PackageLoader("harlab.experiments.protocol")
TEMPLATES = jinja2.Environment(
    loader=LOADER,
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
