"""How personal each exercise turned out, measured on the keys that were made."""

from collections import defaultdict
from collections.abc import Iterator

from coursekit.course.grading import notebooks, wording
from coursekit.course.grading.folder import Folder, read_record
from coursekit.course.grading.template import Template
from coursekit.course.grading.versions import passes_for
from coursekit.errors import listing


def lines(folder: Folder, template: Template) -> Iterator[str]:
    for table, columns in template.thinned.items():
        how = f"events in {listing(columns)} are thinned" if columns else "drawn by its function"
        yield f"{table}: {how}."
    keys = [read_record(folder.key(s, template.path.stem))["keys"] for s in folder.students]
    groups = defaultdict(list)
    for name, exercise in template.exercises.items():
        if template.kind(name) == "written":
            groups["Written, for you to mark"].append(name)
        elif template.kind(name) == "choice":
            can_move = wording.can_be_shuffled(template.text(name, "markdown", is_kept=True))
            title = "Options shuffled" if can_move else "Not shuffled, as an option names others"
            groups[title].append(name)
        else:
            own = [each[name] for each in keys]
            public = sum(passes_for(exercise.key, key) for key in own)
            beside = sum(
                any(passes_for(own[m], key) for m in (n - 1, n + 1) if 0 <= m < len(own))
                for n, key in enumerate(own)
            )
            if public == len(own):
                groups["NOT personal: the original answer is right for everyone"].append(name)
            elif public or beside:
                counts = f"{name} (original {public}, neighbour's {beside})"
                groups[f"Students of {len(own)} for whom another answer passes"].append(counts)
            else:
                groups["Personal: the original answer and roster neighbours' are wrong"].append(
                    name
                )
        if figures := notebooks.quoted_figures(template, name):
            title = "Told to use their own data, in case these figures are the original's"
            groups[title].append(f"{name} ({', '.join(figures)})")
    for title, names in groups.items():
        yield f"{title}: {listing(names, 99)}."
