"""How a spline's curve is put together."""

import ast
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from coursekit.analysis.nesting import require_models
from coursekit.design import bases
from coursekit.design.bases import Knots
from coursekit.design.design import Design
from coursekit.design.expressions import Evaluator
from coursekit.design.formula import Variable
from coursekit.design.syntax import quoted
from coursekit.errors import InputError
from coursekit.plot import settings, style
from coursekit.plot.effects import predictions
from coursekit.plot.wording import Labels, Wording
from coursekit.result import Result


@style.styled
def spline(
    model: Result, x: str, *, per: float | None = None, labels: Labels | None = None
) -> Figure:
    """The basis columns that the formula makes from `x`, beside the curve that they add up to.

    Dotted lines mark the knots. The data are adjusted for any other predictors.

    >>> model = ck.fit("attacks ~ ns(year, 4)", ck.load("sharks"), exposure="population")
    >>> figure = ck.plot.spline(model, "year", per=1_000_000)
    """
    require_models(model)
    design, coding = settings.owner([model], x, "x"), model.design.codings["count"]
    curves = {
        column: term[0]
        for column, (term, pieces) in enumerate(coding.regressors)
        if len(term) == 1 and term[0].columns == (x,) and pieces[0].level is None
    }
    if not curves or settings.is_category(design, x):
        raise InputError(
            f"The count part has no curve in {x}. Add one, such as ns({quoted(x)}, 4)."
        )
    along = np.array(settings.chosen_values(design, x, {}, smooth=True))
    first_row = np.zeros(len(along), int)
    frame = {name: column[first_row] for name, column in design.frame.items()} | {x: along}
    matrix = coding.matrix(frame, design.index[first_row])
    knots = np.unique([k for variable in set(curves.values()) for k in _knots(design, variable)])

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5.4))
    try:
        predictions(model, x=x, per=per, data="adjusted", labels=labels, ax=right)
    except InputError:
        plt.close(figure)
        raise
    for number, column in enumerate(curves):
        left.plot(along, matrix[:, column], **style.look(number, marker=""))
    name = style.literal(Wording.of([model], labels).column(x))
    left.set(xlabel=name, ylabel="Value of each column")
    style.number_ticks(left.xaxis, np.asarray(design.frame[x]))
    style.caption(left, "The basis: one curve for each column.")
    if knots.size:
        for ax in (left, right):
            dotted: style.Look = {"color": style.GREY, "linestyle": ":", "linewidth": 1.2}
            marks = ax.vlines(knots, 0, 1, transform=ax.get_xaxis_transform(), **dotted)
        style.legend(left, [(marks, "Knots")])
    return figure


def _knots(design: Design, variable: Variable) -> np.ndarray:
    """Where a spline's pieces join, on the scale of its column."""
    call = variable.tree
    if variable.function not in _KNOTS or not isinstance(call, ast.Call):
        return np.array([])
    evaluate = Evaluator(design.weights).value
    values, *arguments = (evaluate(node, design.frame) for node in call.args)
    options = {str(option.arg): evaluate(option.value, design.frame) for option in call.keywords}
    values = np.asarray(values, float)
    knots = _KNOTS[variable.function](values, design.weights, *arguments, **options)
    # In ns(log(x), 3) the knots were placed on the log of x.
    distinct, rows = np.unique(values, return_index=True)
    column = np.asarray(design.frame[variable.columns[0]])[rows]
    return np.interp(knots[(knots >= distinct[0]) & (knots <= distinct[-1])], distinct, column)


def _b_spline_knots(
    x: np.ndarray,
    weights: np.ndarray,
    df: float | None = None,
    knots: Knots | None = None,
    degree: float = 3,
    boundary: list[float] | None = None,
) -> np.ndarray:
    return np.unique(bases.bs(x, weights, df, knots, degree, boundary).t)[1:-1]


def _natural_knots(
    x: np.ndarray,
    weights: np.ndarray,
    df: float | None = None,
    knots: Knots | None = None,
    boundary: list[float] | None = None,
) -> np.ndarray:
    # A natural spline has the knots of a broken line with as many columns.
    return _b_spline_knots(x, weights, df, knots, 1, boundary)


def _restricted_knots(x: np.ndarray, weights: np.ndarray, knots: Knots = 5) -> np.ndarray:
    if np.size(knots) == 1:  # their number
        return bases.harrell_knots(x, weights, int(np.asarray(knots).item()))
    return np.unique(knots)


def _linear_knots(
    x: np.ndarray, weights: np.ndarray, knots: Knots, marginal: bool = False
) -> np.ndarray:
    return np.unique(knots)


_KNOTS: dict[str | None, Callable[..., np.ndarray]] = {
    "ns": _natural_knots,
    "bs": _b_spline_knots,
    "rcs": _restricted_knots,
    "lspline": _linear_knots,
}
