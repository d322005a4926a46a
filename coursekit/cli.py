"""The `coursekit` command. To add a subcommand, write a function like those in `COMMANDS`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse
from pathlib import Path

from coursekit.course import lab, unpack
from coursekit.course.practice import cards, generate
from coursekit.course.practice.lookup import COURSE
from coursekit.course.publish.folders import find_course, lessons, output_folder
from coursekit.course.publish.handout import is_handout, make_handout, sets_with_outputs
from coursekit.errors import InputError, listing, plural

# A command declares its arguments on the parser, and returns what runs it and gives an exit status.
Runner = Callable[[argparse.Namespace], int]
_DEFAULT_FOLDER = "count-regression"


def exercises(parser: argparse.ArgumentParser) -> Runner:
    """Generate the students' copies and the keys from solutions/."""
    parser.add_argument("lessons", nargs="*", help="such as 10 or 10_doctors; by default, all")

    def run(arguments: argparse.Namespace) -> int:
        folder, status = find_course() / "solutions", 0
        if not any(folder.glob("*.ipynb")):
            raise InputError(f"There are no solutions in {folder} to generate problem sets from.")
        chosen = [generate.find_lesson(name, folder, ".ipynb") for name in arguments.lessons]
        for solution in chosen or filterfalse(
            unpack.is_new_version, sorted(folder.glob("*.ipynb"))
        ):
            try:
                print(f"{solution.stem}: {generate.generate(solution)}")
            except InputError as error:
                print(f"{solution.stem}: {error}", file=sys.stderr)
                status = 1
        return status

    return run


def anki(parser: argparse.ArgumentParser) -> Runner:
    """Export the flashcards as an Anki deck."""
    parser.add_argument("lessons", nargs="*", help="such as 10 or 10_doctors; by default, all")
    parser.add_argument("-o", "--output", type=Path, default="counts.apkg", help="a new file")

    def run(arguments: argparse.Namespace) -> int:
        decks = [*dict.fromkeys(map(cards.flashcards, arguments.lessons))] or cards.all_decks()
        cards.export_anki(arguments.output, decks)
        count = plural(sum(len(deck.cards) for deck in decks), "card")
        print(f"Wrote {count} to {arguments.output.resolve()}. In Anki, choose File > Import.")
        return 0

    return run


def start(parser: argparse.ArgumentParser) -> Runner:
    """Copy the course to a folder, and open it in JupyterLab. Edited files are never replaced."""
    parser.add_argument("folder", nargs="?", type=Path, help=f"by default, ./{_DEFAULT_FOLDER}")
    parser.add_argument("--no-launch", action="store_true", help="only copy")
    parser.add_argument(
        "--solutions",
        action=argparse.BooleanOptionalAction,
        help="copy solutions/, as a new folder does by default, or leave it out",
    )
    parser.add_argument("--port", help="JupyterLab's port; its other options are passed on too")
    parser.set_defaults(passed_on=[])

    def run(arguments: argparse.Namespace) -> int:
        folder = (arguments.folder or _default_folder()).expanduser().resolve()
        if arguments.no_launch and arguments.passed_on:
            parser.error(f"unrecognized arguments: {' '.join(arguments.passed_on)}")
        if folder != COURSE:
            _bring_up_to_date(folder, arguments.solutions)
        port = [f"--port={arguments.port}"] if arguments.port else []
        return 0 if arguments.no_launch else lab.open_lab(folder, port + arguments.passed_on)

    return run


def _default_folder() -> Path:
    """The copy of the course that we are in, or else a new one."""
    around = [Path.cwd(), *Path.cwd().parents]
    copies = (each for each in around if is_handout(each) or (each / unpack.RECORD).exists())
    return next(copies, Path(_DEFAULT_FOLDER))


def _bring_up_to_date(folder: Path, solutions: bool | None) -> None:
    if is_handout(folder):
        print(f"The course is in {folder}. It is a handout, and stays as its instructor made it.")
    elif solutions is None and unpack.lacks_solutions(folder):
        # It may have been handed out, with edits that its record would take for an old version.
        print(f"The course is in {folder}. It was made without solutions, and is left as it is.")
        print("To get the installed version of its files, add --no-solutions or --solutions.")
    else:
        done = unpack.unpack(COURSE, folder, solutions=solutions is not False)
        changes = [f"{len(done.get(what, []))} {what}" for what in ("added", "updated")]
        print(f"The course is in {folder} (files: {', '.join(changes)}).")
        for name, place in zip(done.get("kept", []), done.get("offered", []), strict=True):
            print(f"Kept your {name}. The new version is beside it, as {Path(place).name}.")


def _name_kept(names: list[str]) -> None:
    for name in names:
        print(f"Kept your {name}. For the newer version, rename yours and run this again.")


def handout(parser: argparse.ArgumentParser) -> Runner:
    """Copy the course that you are in for students, with your edits and without the solutions."""
    parser.add_argument("folder", type=Path, help="a new folder, or an earlier handout")

    def run(arguments: argparse.Namespace) -> int:
        course, folder = find_course(), arguments.folder.expanduser().resolve()
        done = make_handout(course, folder)
        changes = f"{len(done.added)} added, {len(done.updated)} updated"
        changes += f", {len(done.withdrawn)} removed" if done.withdrawn else ""
        print(f"The handout of {course} is in {folder} (files: {changes}).")
        print("Its solutions folder has only the keys, which ck.check reads.")
        _name_kept(done.edited)
        if names := sets_with_outputs(folder):
            print(f"Look for saved answers in its exercises folder, in {listing(names)}.")
        return 0

    return run


def assign(parser: argparse.ArgumentParser) -> Runner:
    """Give each student a problem set or an exam with their own data. Run again for latecomers."""
    parser.add_argument("sets", nargs="+", help="such as 4, offsets, midterm or a solution's path")
    parser.add_argument("--roster", type=Path, required=True, help="a list with a column headed id")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for this work")

    def run(arguments: argparse.Namespace) -> int:
        from coursekit.course.grading import assign, roster

        course, folder = find_course(), arguments.output.expanduser().resolve()
        solutions = [*dict.fromkeys(assign.find_set(name, course) for name in arguments.sets)]
        students = roster.read_roster(arguments.roster)
        assign.assign(solutions, students, folder, partial(print, flush=True))
        print(f"Give each student their own file from {folder / 'students'}.")
        print(f"Keep {folder / 'private'} to yourself, and back it up: grading needs it.")
        return 0

    return run


def grade(parser: argparse.ArgumentParser) -> Runner:
    """Mark the notebooks that were handed in, without running them."""
    parser.add_argument("folder", type=Path, help="the folder that assign made")
    parser.add_argument("submissions", type=Path, nargs="+", help="folders or zip files")

    def run(arguments: argparse.Namespace) -> int:
        from coursekit.course.grading.grade import grade

        paths = [path.expanduser().resolve() for path in (arguments.folder, *arguments.submissions)]
        grade(paths[0], paths[1:], print)
        return 0

    return run


def slides(parser: argparse.ArgumentParser) -> Runner:
    """Export the lessons as slides that need no kernel and no network."""
    parser.add_argument("-o", "--output", type=Path, help="a folder; by default, build/slides")
    parser.add_argument("--no-notes", action="store_true", help="leave out the speaker's notes")

    def run(arguments: argparse.Namespace) -> int:
        # Imported late, so that the other commands start quickly.
        from coursekit.course.publish.slides import export

        course, folder = find_course(), output_folder(arguments.output, "slides")
        print(f"Making slides of the course in {course}", flush=True)
        print(f"Open {export(course, folder, notes=not arguments.no_notes)}")
        return 0

    return run


def site(parser: argparse.ArgumentParser) -> Runner:
    """Build the course as a site, with sliders, questions and cards that need no Python."""
    parser.add_argument("-o", "--output", type=Path, help="a folder; by default, build/site")
    parser.add_argument("--no-solutions", action="store_true", help="leave out solutions/")
    parser.add_argument(
        "--saved-answers", action="store_true", help="publish the answers saved in the notebooks"
    )

    def run(arguments: argparse.Namespace) -> int:
        from coursekit.course.publish.site import build

        course, folder = find_course(), output_folder(arguments.output, "site")
        print(f"Making a site of the course in {course}", flush=True)
        front = build(course, folder, not arguments.no_solutions, arguments.saved_answers)
        print(f"Open {front}")
        return 0

    return run


def refresh(parser: argparse.ArgumentParser) -> Runner:
    """For authors: run lessons and solutions again, save their outputs and gather the glossary."""
    parser.add_argument("lessons", nargs="*", help="such as 10 or 10_doctors; by default, all")

    def run(arguments: argparse.Namespace) -> int:
        from coursekit.course.publish.refresh import rerun, save_glossary

        course = find_course()
        folder = course / "notebooks"
        chosen = [generate.find_lesson(name, folder, ".ipynb") for name in arguments.lessons]
        for lesson in chosen or lessons(course):
            for path in filter(Path.exists, [lesson, course / "solutions" / lesson.name]):
                rerun(path)
                print(f"Ran {path.parent.name}/{path.name}", flush=True)
        save_glossary(course)
        return 0

    return run


COMMANDS = [start, handout, assign, grade, slides, site, exercises, anki, refresh]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="coursekit", description="Tools for the course.")
    subparsers = parser.add_subparsers(required=True, metavar="command")
    for command in COMMANDS:
        about = command.__doc__
        subparser = subparsers.add_parser(command.__name__, help=about, description=about)
        subparser.set_defaults(run=command(subparser))
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown and "passed_on" not in parsed:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    parsed.passed_on = unknown
    try:
        return int(parsed.run(parsed))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. No file is half written. Run the same command again.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
