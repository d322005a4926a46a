"""Sphinx's settings for the reading site."""

from typing import Any

from coursekit.course.publish.maths import mathml

project = html_title = "Regression for counts"
language = "en_GB"
extensions = ["myst_nb"]
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
# A page that is only linked to needs no place in the contents.
suppress_warnings = ["toc.not_included", "myst.header"]

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "footer_content_items": [],
    "navbar_persistent": [],
}
html_copy_source = False
html_static_path = ["site.css", "../deck/maths.css"]
html_css_files = ["site.css", "maths.css"]
html_math_renderer = "mathml"


def _typeset(translator: Any, node: Any) -> None:
    from docutils import nodes  # late: the search for doctests imports this file, without Sphinx

    block = isinstance(node, nodes.math_block)
    markup = mathml(node.astext(), block=block)
    translator.body.append(f'<div class="math">{markup}</div>' if block else markup)
    raise nodes.SkipNode


def setup(app: Any) -> None:
    app.add_html_math_renderer("mathml", (_typeset, None), (_typeset, None))
