"""Whether predictions are right on average, from the lowest to the highest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coursekit.analysis.calibration import calibrate
from coursekit.analysis.nesting import require_models, require_same_rows
from coursekit.errors import InputError, plural, require_count, require_level
from coursekit.plot import style
from coursekit.plot.series import measure, require_rates
from coursekit.plot.style import GREY, literal, styled
from coursekit.plot.wording import Labels, Wording, in_sentence, model_titles
from coursekit.result import Result
from coursekit.tables.numbers import percent

_MOST_BINS = 200


@styled
def calibration(
    *models: Result,
    data: pd.DataFrame | None = None,
    bins: int = 10,
    per: float | None = None,
    level: float | None = 0.95,
    groups: str | None = None,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed against predicted values, in groups of rows. A good model follows the diagonal.

    `data` has held-out rows; by default the fitted ones are used, which is kind to the model. Each
    model sorts the rows by its predicted rate and cuts them into `bins` groups of about equal
    exposure. A point is a group's events over its exposure, times `per`. The bars are intervals
    for the observed values, and treat the rows as independent. `groups` is as for `predict`.

    >>> cars = ck.load("car_claims")
    >>> model = ck.fit("claims ~ age_band + car_age", cars[::2], exposure="years")
    >>> ax = ck.plot.calibration(model, data=cars[1::2], per=100)
    """
    require_models(*models)
    if data is None:
        require_same_rows(models)
    design = models[0].design
    if len({(model.design.response.text, model.design.denominator) for model in models}) > 1:
        raise InputError(
            "The models differ in their outcome, exposure or trials, so their predictions are not "
            "on one scale. Draw a plot for each."
        )
    require_rates(design, per)
    if not 1 <= (bins := require_count(bins, "bins")) <= _MOST_BINS:
        raise InputError(f"bins must be from 1 to {_MOST_BINS}.")
    has_bars = level is not None
    level = 0.95 if level is None else level
    require_level(level)
    titles, wording = model_titles(models, names), Wording.of(models, labels)
    any_grouped = any(model.design.groups for model in models)
    results = [
        calibrate(m, data, bins, level, groups if m.design.groups or not any_grouped else None)
        for m in models
    ]

    ax = style.axes(ax, figsize=style.WIDE)
    scale, marks, shown = per or 1, [], []
    colours = style.model_colours([model.family for model in models])
    for number, (result, colour) in enumerate(zip(results, colours, strict=True)):
        x, y = scale * result.predicted, scale * result.observed
        marks += ax.plot(x, y, zorder=3, **style.look(number, color=colour, linestyle="", ms=8))
        shown += [x, y]
        if has_bars:
            ax.vlines(x, scale * result.low, scale * result.high, color=colour, linewidth=1.5)
    ends = np.quantile(np.concatenate(shown), [0, 1])
    ends += np.array([-1, 1]) * 0.05 * max(ends[1] - ends[0], ends[1] / 5)
    marks += ax.plot(ends, ends, ":", color=GREY, linewidth=1.5)
    style.legend(ax, list(zip(marks, [*titles, "Observed = predicted"], strict=True)))
    what = in_sentence(measure(design, wording, scale if design.denominator else None))
    if design.denominator is None:
        what = f"risk: {what}" if design.is_yes_or_no else f"mean {what}"
    ax.set_xlabel(literal(style.wrapped(f"Predicted {what}", 55)))
    ax.set_ylabel(literal(style.wrapped(f"Observed {what}", 28)))
    style.number_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis)
    sentences = [f"{'Fitted rows' if data is None else 'Rows'} grouped by their predictions."]
    if has_bars:
        sentences.append(f"{percent(level)} intervals, for independent rows.")
    if left_out := max(result.left_out for result in results):
        sentences.append(f"{plural(left_out, 'row')} could not be used.")
    style.caption(ax, " ".join(sentences))
    return ax
