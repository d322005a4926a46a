"""What `labels=` says, for tables and plots alike, and the names that a table then prints."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from coursekit.design.coding import Piece, Regressor
from coursekit.design.formula import Term, Variable, term_name
from coursekit.design.labels import level_label
from coursekit.errors import InputError, unknown
from coursekit.result import Result

LevelWords = Mapping[Hashable, str]
# For each variable: its label, words for its levels, or both as a pair.
Labels = Mapping[str, str | LevelWords | tuple[str, LevelWords]]
_EXAMPLE = '{"age": "Age (years)", "sex": {1: "male", 2: "female"}}'
# A name in backticks, quoted text, or a plain name that is not a function's or an argument's.
_TOKEN = re.compile(r"`[^`]+`|\"[^\"]*\"|'[^']*'|[\w.]++(?!\(|\s*=[^=])")


class GivenLabels(NamedTuple):
    """By variable: its label, and the words for its levels."""

    names: dict[str, str]
    levels: dict[str, dict[str, str]]


def read_labels(labels: Labels | None, known: Iterable[str]) -> GivenLabels:
    """Check `labels=`, and part the names of variables from the words for levels."""
    given, variables = GivenLabels({}, {}), dict.fromkeys(known)
    if labels is None:
        return given
    if not isinstance(labels, Mapping):
        raise InputError(f"labels= takes a dictionary, such as {_EXAMPLE}.")
    # One dictionary may serve a whole paper, so it can name variables that are not here.
    if labels and not any(name in variables for name in labels):
        raise unknown("variable to label called", next(iter(labels)), variables)
    for name, entry in labels.items():
        for item in entry if isinstance(entry, tuple) else [entry]:
            if isinstance(item, Mapping):
                given.levels[name] = level_words(item)
            elif isinstance(item, str):
                given.names[name] = item
            else:
                raise InputError(f"The label for {name!r} is not text. Write it as {_EXAMPLE}.")
    return given


def level_words(words: LevelWords) -> dict[str, str]:
    return {level_label(level): str(word) for level, word in words.items()}


def names_in(models: Sequence[Result]) -> list[str]:
    """All that `labels=` may name: the models' columns, and their expressions as written."""
    names: list[str] = []
    for design in (model.design for model in models):
        variables = [variable for side in design.sides for variable in side.variables]
        names += [name for variable in variables for name in (variable.subject, variable.text)]
        names += [*design.frame, *(grouping.name for grouping in design.groups)]
        names += filter(None, [design.response.text, design.denominator])
    return names


def with_words(expression: str, columns: Collection[str], word_for: Callable[[str], str]) -> str:
    """An expression with each of these columns replaced by its word."""

    def replacement(token: re.Match[str]) -> str:
        name = token[0].strip("`")
        return word_for(name) if name in columns else token[0]

    return _TOKEN.sub(replacement, expression)


def told_apart(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels, each followed by the name that it replaces if another reads the same.

    >>> told_apart({"a": "low", "b": "low", "c": "high"})
    {'a': 'low (a)', 'b': 'low (b)', 'c': 'high'}
    """
    uses = Counter(labels.values())
    if len(uses) == len(labels):
        return dict(labels)
    longer = {
        name: f"{label} ({name})" if uses[label] > 1 and label != name else label
        for name, label in labels.items()
    }
    return told_apart(longer)


class Naming:
    """What a table calls its variables and their levels: the label given, or else the name."""

    def __init__(self, labels: Labels | None, known: Iterable[str]) -> None:
        self.given = read_labels(labels, known)

    def name(self, text: str) -> str:
        """A column, or an expression with its labelled columns in words."""
        names = self.given.names
        return names[text] if text in names else with_words(text, names, names.__getitem__)

    def column(self, name: str) -> str:
        return self.given.names.get(name, name)

    def levels(self, name: str, values: Iterable[object]) -> list[str]:
        """A word for each of a column's values. Different values get different words."""
        levels, given = [level_label(value) for value in values], self.given.levels.get(name, {})
        words = told_apart({level: given.get(level, level) for level in levels})
        return [words[level] for level in levels]


class ModelNaming(Naming):
    """The same for the terms of models. `from_file` has labels that those given override."""

    def __init__(
        self,
        models: Sequence[Result],
        labels: Labels | None,
        from_file: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(labels, names_in(models))
        designs = [model.design for model in models]
        groupings = [grouping for design in designs for grouping in design.groups]
        self._columns = {name for design in designs for name in design.frame}
        variables = [v for design in designs for side in design.sides for v in side.variables]
        names = {key: self.name(key) for key in map(self._key, variables)}
        for key, label in (from_file or {}).items():
            if key in names and key not in self.given.names:
                names[key] = str(label)
        self._variables = told_apart(names)
        self._groupings = told_apart({g.name: self.name(g.name) for g in groupings})

        codings = [coding for design in designs for coding in design.codings.values()]
        codings += [grouping.coding for grouping in groupings]
        coded = [item for coding in codings for item in coding.levels.items()]
        levels: dict[str, list[str]] = defaultdict(list)
        for variable, own in coded:
            levels[variable.subject] += own
        self._levels: dict[str, dict[str, str]] = {}
        for variable, _ in coded:
            given = self._level_words(variable)
            words = {level: given.get(level, level) for level in levels[variable.subject]}
            self._levels[variable.text] = told_apart(words)

    def name(self, text: str) -> str:
        # A column's own name may have spaces or brackets, and is still no expression.
        return self.column(text) if text in self._columns else super().name(text)

    def variable(self, variable: Variable) -> str:
        return self._variables[self._key(variable)]

    def level(self, variable: Variable, level: str) -> str:
        return self._levels[variable.text][level]

    def grouping(self, name: str) -> str:
        return self._groupings[name]

    def piece(self, piece: Piece) -> str:
        """One variable's share in a coefficient, such as "Smoking yes"."""
        name, words = self.variable(piece.variable), self._level_words(piece.variable)
        if piece.level is not None:
            return f"{name} {self.level(piece.variable, piece.level)}"
        if piece.position is not None:
            return f"{name} [{piece.position + 1}]"
        if set(words) == {"0", "1"}:  # a number that only codes two groups
            return f"{name}: {words['1']} vs {words['0']}"
        return name

    def regressor(self, regressor: Regressor) -> str:
        """A coefficient as `params` names it, unless it has a label."""
        if any(map(self._is_labelled, regressor.term)):
            return " × ".join(map(self.piece, regressor.pieces))
        return regressor.name

    def term(self, term: Term) -> str:
        """A term as the formula has it, unless it has a label."""
        if any(map(self._is_labelled, term)):
            return " × ".join(map(self.variable, term))
        return term_name(term)

    def _key(self, variable: Variable) -> str:
        """A label may be for `factor(built)`, or for `built` however it is used."""
        return variable.text if variable.text in self.given.names else variable.subject

    def _level_words(self, variable: Variable) -> dict[str, str]:
        words = self.given.levels
        return words.get(variable.text) or words.get(variable.subject, {})

    def _is_labelled(self, variable: Variable) -> bool:
        names = (variable.text, variable.subject, *variable.columns)
        return any(name in self.given.names or name in self.given.levels for name in names)
