"""What every explorer shares: sliders, a figure that follows them, and a still picture of it."""

import base64
import html
import io
import re
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as widgets  # type: ignore[import-untyped]
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from coursekit.plot.style import STYLE, styled

WIDTH, HEIGHT = 1000, 400  # pixels: with the sliders, this fits a 1280 × 720 slide
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# No colours here, so that the labels follow Jupyter's theme.
_CSS = """<style>
.ck-slider { --jp-widgets-font-size: 18px; flex-wrap: wrap; }
.ck-slider.widget-hslider .widget-label { width: 100%; text-align: left; }
.ck-slider .widget-readout { font-weight: bold; min-width: 7.5em; text-align: left; }
</style>"""


def slider(label: str, values: Iterable[Any], start: Any, form: str = "{:g}") -> Any:
    # Jupyter sends a slider's next position only when the kernel has dealt with the last one.
    # So long as a redraw blocks, a drag therefore skips positions and builds up no queue.
    return widgets.SelectionSlider(
        description=label,
        options=[(re.sub("^-", "−", form.format(value)), value) for value in values],
        value=start,
        continuous_update=True,
        layout={"flex": "1 1 280px", "max_width": "490px", "height": "auto"},
    ).add_class("ck-slider")


class Explorer:
    """A figure and its sliders, which shows as a still picture where there is no kernel.

    `draw` takes each panel's Axes, then each slider's value by name, and returns the headline.
    It must set both axes' limits, since the panels are reused to keep redraws quick.
    """

    @styled
    def __init__(
        self, draw: Callable[..., str], description: str, panels: int = 1, **sliders: Any
    ) -> None:
        self._draw, self.description, self.sliders = draw, description, sliders
        self.figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100), dpi=100)
        self.figure.set_layout_engine("none")
        self._canvas = FigureCanvasAgg(self.figure)
        margins = {"left": 0.09, "right": 0.98, "bottom": 0.16, "top": 0.79, "wspace": 0.27}
        for ax in self.figure.subplots(1, panels, squeeze=False, gridspec_kw=margins)[0]:
            # Fixed places spare matplotlib from measuring every tick label several times.
            ax.xaxis.set_label_coords(0.5, -0.14)
            ax.yaxis.set_label_coords(-0.07 / ax.get_position().width + 0.015, 0.5)
            ax.tick_params(labelsize=STYLE["font.size"])
        self._headline = self.figure.text(0.015, 0.965, "", size=16, weight="bold", va="top")
        # Not widgets.Image, which has no alternative text.
        self.image = widgets.HTML(layout={"margin": "0"})
        controls = widgets.Box(list(sliders.values()), layout={"flex_flow": "row wrap"})
        self.widget = widgets.VBox(
            [widgets.HTML(_CSS, layout={"display": "none"}), controls, self.image],
            layout={"max_width": f"{WIDTH}px"},
        )
        for control in sliders.values():
            control.observe(lambda _: self._redraw(), "value")
        self._redraw()

    @property
    def headline(self) -> str:
        return self._headline.get_text()

    @styled
    def frame(self, **values: Any) -> bytes:
        """The PNG for a value of each slider, by name. It sets `headline`, and moves no widget.

        >>> explorer = ck.explore.rate_ratio()
        >>> explorer.frame(age="35-44")[1:4], "rate ratio 5.74" in explorer.headline
        (b'PNG', True)
        """
        for ax in self.figure.axes:
            for artist in [*ax.lines, *ax.collections, *ax.texts, *filter(None, [ax.legend_])]:
                artist.remove()
        self._headline.set_text(self._draw(*self.figure.axes, **values))
        png = io.BytesIO()
        self._canvas.print_png(png, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        return png.getvalue()

    def _redraw(self) -> None:
        values = {name: control.value for name, control in self.sliders.items()}
        self._png = base64.b64encode(self.frame(**values)).decode()
        self._alt = f"{self.description} {self.headline}"
        self.image.value = (
            f'<img src="data:image/png;base64,{self._png}" alt="{html.escape(self._alt)}" '
            f'width="{WIDTH}" height="{HEIGHT}" decoding="sync" '
            'style="display: block; max-width: 100%; height: auto">'
        )

    def __repr__(self) -> str:
        # The JupyterLab extension knows an explorer by these last words.
        return f"{self.description} Run this cell in Jupyter to move the sliders."

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        # Written out, since ipywidgets 7, which Colab holds, has no method that gives it.
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        data = {_WIDGET_VIEW: view, "image/png": self._png, "text/plain": repr(self)}
        return data, {"image/png": {"alt": self._alt}}
