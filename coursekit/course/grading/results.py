"""Each student's marks, from the verdicts and from what the instructor has entered."""

from collections.abc import Mapping
from dataclasses import dataclass

from coursekit.course.grading.folder import Folder, Record
from coursekit.course.grading.marks import Entry, Place
from coursekit.course.grading.matching import Copy
from coursekit.course.grading.roster import Student
from coursekit.course.grading.submission import Piece
from coursekit.course.grading.verdicts import Marker, Verdict


@dataclass(frozen=True)
class Result:
    """One student's one exercise. A written one has no verdict."""

    copy: Copy
    name: str
    scheme: Record
    verdict: Verdict | None
    entry: Entry

    @property
    def pieces(self) -> list[Piece]:
        return self.copy.submission.written.get(self.name, []) if self.copy.submission else []

    @property
    def mark(self) -> float | None:
        """None while a written answer waits to be marked."""
        if self.entry.mark is not None:
            return self.entry.mark
        if self.verdict is None:
            return None if self.pieces else 0.0
        return float(self.scheme["marks"]) if self.verdict.is_right else 0.0


Results = dict[Student, list[Result]]


def mark_all(folder: Folder, copies: list[Copy], entries: Mapping[Place, Entry]) -> Results:
    results: Results = {student: [] for student in folder.students}
    for set_name, exercises in folder.sets.items():
        of_the_set = [copy for copy in copies if copy.set_name == set_name]
        for name, scheme in exercises.items():
            marker = None if scheme["kind"] == "written" else Marker(name, scheme, of_the_set)
            for copy in of_the_set:
                verdict = marker.verdict(copy) if marker else None
                if verdict and verdict.is_answer_of:
                    copy.remarks.append(f"{name} is exactly {verdict.is_answer_of}'s right answer.")
                entry = entries.get((copy.code, name), Entry(None, ""))
                results[copy.student].append(Result(copy, name, scheme, verdict, entry))
    return results


def score(results: list[Result]) -> float:
    return round(float(sum(result.mark or 0 for result in results)), 6)


def out_of(results: list[Result]) -> float:
    return round(float(sum(result.scheme["marks"] for result in results)), 6)


def to_mark(results: list[Result]) -> int:
    return sum(result.mark is None for result in results)


def copies_of(results: list[Result]) -> list[Copy]:
    return list({result.copy.code: result.copy for result in results}.values())
