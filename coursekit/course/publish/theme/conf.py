"""Sphinx's settings for the site."""

from pathlib import Path

project = html_title = "Regression for counts"
language = "en"  # with en_GB, the search fails as it counts its results
extensions = ["myst_nb"]
nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # for its tables
myst_enable_extensions = ["html_image", "strikethrough"]  # maths is set before Sphinx sees it
myst_heading_anchors = 4
# A page that is only linked to needs no place in the contents.
suppress_warnings = ["toc.not_included", "myst.header", "myst.strikethrough"]

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "back_to_top_button": False,  # on a phone it covers the text, and is too pale to read
    "footer_content_items": [],
    "navbar_persistent": [],
    "pygments_light_style": "a11y-high-contrast-light",
    "pygments_dark_style": "a11y-high-contrast-dark",
    "navigation_with_keys": False,  # the arrow keys belong to the sliders
}
html_copy_source = False
html_use_index = False
html_show_search_summary = False  # an excerpt could give an answer away
html_css_files = ["site.css", "maths.css"]
html_js_files = ["explorers.js", "access.js"]
html_static_path = ["site.css", "../deck/maths.css", *html_js_files]
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
