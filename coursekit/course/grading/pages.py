"""The pages that grading writes. Whatever came from a student or a roster is shown as text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape

from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from coursekit.course.grading import answers, wording
from coursekit.course.grading.notebooks import question_of
from coursekit.course.grading.results import Result, Results, copies_of, out_of, score, to_mark
from coursekit.course.grading.roster import Student
from coursekit.course.grading.submission import Piece
from coursekit.course.practice.markup import to_html
from coursekit.course.publish.maths import mathml
from coursekit.errors import InputError, plural

_COMMONEST = 3
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0 }
td, th { border-bottom: 1px solid #ccc; padding: .4em .7em; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap }
pre, .text { white-space: pre-wrap; overflow-wrap: anywhere }
pre { background: #f4f4f4; font-size: 13px; margin: .4em 0; padding: .5em }
pre.output { background: none; border-left: 3px solid #ccc }
img { max-width: 100%; max-height: 30em }
.beside { display: grid; gap: 2em; grid-template-columns: 1fr 1fr; align-items: start }
.beside > * { min-width: 0 }
aside { max-height: 95vh; overflow: auto; position: sticky; top: 1em }
article { border-top: 2px solid #888; margin-bottom: 2em }
@media print { .beside { display: block } aside { max-height: none; position: static } }
"""


def feedback_page(student: Student, results: list[Result]) -> str:
    parts = [f"<p><strong>{score(results):g} out of {out_of(results):g}</strong></p>"]
    if waiting := to_mark(results):
        parts.append(f"<p>Not yet marked: {plural(waiting, 'written answer')}.</p>")
    for copy in copies_of(results):
        problems = copy.problems if copy.submission else ["No notebook was marked.", *copy.problems]
        rows = [_feedback_row(result) for result in results if result.copy is copy]
        parts += [f"<h2>{escape(copy.set_name)}</h2>", _bullets(problems)]
        parts.append(_table(["Exercise", "Mark", "Your answer", "Feedback"], rows))
    return _page(f"Feedback for {_who(student)}", parts)


def _feedback_row(result: Result) -> list[str]:
    mark = "not yet" if result.mark is None else f"{result.mark:g} / {result.scheme['marks']:g}"
    if (verdict := result.verdict) is None:
        given, lines = "written" if result.pieces else "none", []
    elif verdict.is_right:
        given, lines = verdict.given, [f"✓ Correct. {_message(verdict.reason)}"]
    else:
        given, lines = verdict.given or "none", [f"✗ {_message(verdict.reason)}", _right(result)]
    if verdict and result.entry.mark is not None:
        lines.append("Your instructor has set this mark.")
    lines.append(f'<span class="text">{escape(result.entry.comment)}</span>')
    shown = "<br>".join(line for line in lines if line and line != '<span class="text"></span>')
    return [escape(_title(result)), mark.replace(" ", "&nbsp;"), escape(given), shown]


def _right(result: Result) -> str:
    """Only for one who has handed in, since the others may yet do so."""
    key = result.copy.stored["keys"][result.name]
    if not result.copy.submission or key["kind"] == "model":
        return ""
    if key["kind"] == "choice":
        # From the student's own copy, whose options have their own order and figures.
        cells = result.copy.stored["notebook"]["cells"]
        prose = "\n\n".join(c["source"] for c in cells if question_of(c) == result.name)
        option = wording.option_texts(prose).get(key["answer"], "")
        letter = f"The answer was ({escape(key['answer'])})"
        return f"{letter}: {_message(option)}" if option else f"{letter}."
    return f"The answer was {answers.numbers_in_words(key['answer'])}."


def written_page(results: list[Result]) -> str:
    """One question: its guide, and beside it every student's answer."""
    scheme = results[0].scheme
    guide = [
        _markdown(scheme["question"]),
        "<p><em>The figures below are for the original data. For a student's own, run their "
        "notebook in <code>private/worked</code>.</em></p>",
        _markdown(scheme["guide"] or "There is no marking guide."),
    ]
    articles = []
    for result in results:
        if result.pieces:
            state = "to mark" if result.mark is None else f"{result.mark:g} / {scheme['marks']:g}"
            heading = f"<h3>{escape(_who(result.copy.student))}: {state}</h3>"
            articles.append(f"<article>{heading}{''.join(map(_piece, result.pieces))}</article>")
    if blank := [result.copy.student.id for result in results if not result.pieces]:
        articles.append(f"<p>No answer from: {escape(', '.join(blank))}.</p>")
    columns = f"<aside>{''.join(guide)}</aside><main>{''.join(articles)}</main>"
    advice = f"<p>Enter a mark from 0 to {scheme['marks']:g} in <code>marks.csv</code>.</p>"
    return _page(results[0].name, [advice, f'<div class="beside">{columns}</div>'])


def _piece(piece: Piece) -> str:
    if piece.kind.startswith("image/"):
        source = f"data:{piece.kind};base64,{piece.content}"
        return f'<img alt="A picture in the answer" src="{source}">'
    tag = "p" if piece.kind == "text" else "pre"
    return f'<{tag} class="{piece.kind}">{escape(piece.content)}</{tag}>'


def report_page(results: Results, notes: Sequence[str]) -> str:
    rows = []
    for of_exercise in by_exercise(results).values():
        handed_in = [result for result in of_exercise if result.copy.submission]
        if verdicts := [result.verdict for result in handed_in if result.verdict]:
            right = sum(verdict.is_right for verdict in verdicts)
            blank = sum(not verdict.given for verdict in verdicts)
            counts = [right, len(verdicts) - right - blank, blank]
            rows.append([escape(_title(of_exercise[0])), *map(str, counts), _mistakes(handed_in)])
    written = [
        f'<li><a href="written/{name}.html">{name}</a>: {to_mark(each)} to mark</li>'
        for name, each in by_exercise(results).items()
        if each[0].verdict is None
    ]
    parts = ["<h2>Submissions</h2>", _bullets(notes) or "<p>Everyone's notebook was marked.</p>"]
    parts += ["<h2>Written answers</h2>", f"<ul>{''.join(written)}</ul>"] if written else []
    headings = ["Exercise", "Right", "Wrong", "Blank", "Commonest mistakes"]
    return _page("Class report", [*parts, "<h2>Checked answers</h2>", _table(headings, rows)])


def by_exercise(results: Results) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for of_student in results.values():
        for result in of_student:
            grouped.setdefault(result.name, []).append(result)
    return grouped


def _mistakes(results: list[Result]) -> str:
    made: Counter[str] = Counter()
    for result in results:
        if result.verdict and result.verdict.given and not result.verdict.is_right:
            # A letter means another option to each student.
            letter = result.verdict.given.strip("()")
            moved = result.copy.stored["keys"][result.name].get("original_letters", {})
            option = result.scheme["options"].get(moved.get(letter, letter))
            made[f"Chose: {option}" if option else result.verdict.reason] += 1
    lines = (f"<strong>{n}</strong> × {_message(why)}" for why, n in made.most_common(_COMMONEST))
    return "<br>".join(lines)


def _title(result: Result) -> str:
    heading = re.search(r"^##+ +(?:\d+\. +)?(.+)", result.scheme["question"], re.MULTILINE)
    return f"{result.name}: {heading[1]}" if heading else result.name


def _who(student: Student) -> str:
    return f"{student.name} ({student.id})" if student.name else student.id


@cache
def _message(text: str) -> str:
    """A check's reply, with its code, bold words and maths. It may quote what a student gave."""
    pieces = re.split(r"(`[^`]+`|\\\$)|\$((?:\\.|[^$\\])+)\$", text)
    html = "".join(
        _maths(piece, block=False) if n % 3 == 2 else to_html(piece)
        for n, piece in enumerate(pieces)
        if piece
    )
    return re.sub(r"\*\*([^*<>]+)\*\*", r"<strong>\1</strong>", html)


def _maths(latex: str, *, block: bool) -> str:
    try:
        return mathml(latex, block=block)
    except InputError:  # no reason to withhold the grades
        return f"<code>{escape(latex)}</code>"


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _maths(body, block=False)

    def block_math(self, body: str) -> str:
        return _maths(body, block=True)

    def latex_environment(self, name: str, body: str) -> str:
        return _maths(rf"\begin{{{name}}}{body}\end{{{name}}}", block=True)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return text  # it was written to be followed from another folder


def _markdown(text: str) -> str:
    """For the instructor's own text only."""
    return str(MarkdownWithMath(renderer=_Renderer(exclude_anchor_links=True)).render(text))


def _bullets(lines: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f"<ul>{items}</ul>" if items else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of cells that are HTML already."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>\n" for row in rows)
    return f"<table><tr>{head}</tr>\n{body}</table>"


def _page(title: str, parts: Iterable[str]) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    body = "\n".join(parts)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{body}\n</body></html>\n"
    )
