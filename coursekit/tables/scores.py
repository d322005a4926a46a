"""The table of a model's score on new rows."""

import numpy as np
import pandas as pd

from coursekit.analysis.new_counts import Score
from coursekit.analysis.rows import GROUP_CHOICES
from coursekit.errors import plural
from coursekit.result import Result
from coursekit.tables.numbers import fixed, significant
from coursekit.tables.table import Table


def score_table(model: Result, score: Score) -> Table:
    cells = {
        "Observations": f"{score.nobs:,}",
        "Observed total": significant(score.observed, 1),
        "Predicted total": significant(score.predicted, 3),
        "Mean deviance": fixed(score.mean_deviance, 4),
        "Log score": fixed(score.log_score, 4) or "none",
    }
    notes = [
        f"Lower is better. The deviance is the {model.distribution.base_kernel.title} deviance of "
        "the predicted means. The log score is the average of minus the log of the probability "
        "that the model gave to each count."
    ]
    if not model.has_distribution:
        notes.append("This model describes only the mean, so it has no log score.")
    if score.groups:
        notes.append(f"The predictions are {GROUP_CHOICES[score.groups]}.")
    if np.isinf([score.deviance, score.log_score]).any():
        notes.append("A score is infinite because the model took some count to be impossible.")
    if score.dropped:
        notes.append(f"Left out for missing values or zero weight: {plural(score.dropped, 'row')}.")
    numbers = {n: v for n, v in score._asdict().items() if n not in ("dropped", "groups")}
    title = f"How well the {model.family} model predicts {model.design.response.text}"
    data = pd.Series(numbers, dtype=object)
    return Table(title, list(cells), [list(cells.values())], notes, data, text_columns=0)
