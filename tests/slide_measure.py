"""Step through a deck in the browser, as a presenter does, and measure each slide."""

import contextlib
import itertools
import shutil

import nbformat
from browsing import jupyterlab, new_page
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit.course.publish.slides import ASSETS, export

SMALLEST_TYPE = 20  # pixels
SMALLEST_FIGURE = 0.85  # of the size that it was drawn at

# Measures what is drawn, and takes nothing on trust from the code that fits the slides.
MEASURE = """async () => {
  const stage = document.querySelector(".ck-slide");
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const drawn = (selector) =>
    [...stage.querySelectorAll(`.ck-shown :is(${selector})`)].filter((e) => e.checkVisibility());
  await Promise.all(drawn("img").map((image) => image.decode()));
  await document.fonts.ready;
  for (let before, now; !now || now !== before; ) {
    await frame();
    [before, now] = [now, [...stage.children].map((e) => e.offsetHeight) + stage.style.cssText];
  }
  const plain = drawn("*").filter((e) => !e.closest("math, mjx-container, sub, sup, svg"));
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const clips = (e) => getComputedStyle(e).overflow !== "visible" && e.clientHeight > 1;
  const hidden = (e) => Math.max(e.scrollHeight - e.clientHeight, e.scrollWidth - e.clientWidth);
  const box = stage.getBoundingClientRect();
  const prose = drawn("p, li, h1, h2, h3").filter((e) => !e.closest(".mathjax_ignore"));
  const size = (e) => parseFloat(getComputedStyle(e).fontSize);
  const scale = (image) => image.getBoundingClientRect().width / image.naturalWidth;
  return {
    number: stage.dataset.number,
    heading: stage.dataset.heading || drawn("h1, h2, h3")[0]?.innerText || "",
    text: stage.innerText,
    tall: Math.round(box.top + stage.scrollHeight - innerHeight),
    wide: Math.round(box.left + stage.scrollWidth - innerWidth),
    cut: Math.max(0, ...plain.filter(clips).map(hidden)),
    type: Math.min(99, ...plain.filter(hasText).map(size)),
    figure: Math.min(9, ...drawn("img").map(scale)),
    latex: [...drawn("math, mjx-merror"), ...prose].map((e) => e.innerText ?? e.textContent)
      .join(" ").match(/\\\\[a-zA-Z]+/)?.[0],
    sliders: drawn("[role=slider]").length,
    folded: Boolean(stage.querySelector(".ck-folded")),
  };
}"""

# Saved outputs stand in for a run, except for the explorers, whose sliders take room.
OPEN = """async (path) => {
  const { commands, serviceManager, shell } = jupyterapp;
  await commands.execute("deck:stop");
  if (window.lesson) {
    await lesson.context.save();
    lesson.dispose();
  }
  window.kernel ??= await serviceManager.kernels.startNew({}, { handleComms: false });
  const code = "import coursekit as ck, ipywidgets; ipywidgets.Widget.close_all()";
  await kernel.requestExecute({ code }).done;
  window.lesson = await commands.execute("docmanager:open", { path, kernel: { id: kernel.id } });
  await Promise.all([lesson.context.ready, lesson.revealed, lesson.sessionContext.ready]);
  shell.activateById(lesson.id);
  const notebook = lesson.content;
  for (const [index, cell] of notebook.widgets.entries()) {
    const hidden = ["notes", "skip"].includes(cell.model.getMetadata("slideshow")?.slide_type);
    const explores = cell.model.sharedModel.getSource().includes("ck.explore.");
    if (cell.model.type !== "code" || hidden || !explores) continue;
    notebook.activeCellIndex = index;
    if (!(await commands.execute("notebook:run-cell"))) {
      await commands.execute("notebook:run-all-above");
      notebook.activeCellIndex = index;
      await commands.execute("notebook:run-cell");
    }
    for (let tries = 0; !cell.node.querySelector("[role=slider]"); tries++) {
      if (tries > 1500) throw Error(`No sliders appeared: ${cell.node.textContent}`);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
  notebook.activeCellIndex = 0;
  await commands.execute("deck:start");
}"""


def lab_command(home):
    """Starts JupyterLab in home/course, with the slides' extension as it now is in this copy."""
    # The installed one is a copy, as old as the last install.
    shutil.copytree(ASSETS, home / "extensions" / "coursekit-slides")
    (home / "course").mkdir()
    options = ["--ip=127.0.0.1", "--allow-root"]
    options += [f"--LabApp.extra_labextensions_path={home / 'extensions'}"]
    return ["-m", "jupyterlab", "course", *options]


@contextlib.contextmanager
def lecture_hall(browser, home):
    """JupyterLab's page, and a function that presents a copy of a notebook in it."""
    copies = itertools.count()
    with jupyterlab(browser, lab_command(home), home) as page:

        def present(notebook):
            # Under a new name each time, or JupyterLab would ask about a file that has changed.
            name = f"{next(copies)}_{notebook.name}"
            shutil.copy(notebook, home / "course" / name)
            page.evaluate(OPEN, name)
            page.wait_for_selector(".ck-slide .ck-shown")
            return page

        yield present


def exported_decks(browser, home):
    """A function that exports a copy of a notebook, and opens its deck with no network."""
    page, copies = new_page(browser, allowed="file:"), itertools.count()

    def present(lesson):
        course = home / str(next(copies))
        (course / "notebooks").mkdir(parents=True)
        shutil.copy(lesson, course / "notebooks")
        page.goto(export(course, course / "decks").with_stem(lesson.stem).as_uri())
        return page

    return present


def cell(slide_type, source, output=None, **metadata):
    """Markdown, or else code if it has an output."""
    metadata["slideshow"] = {"slide_type": slide_type}
    if output is None:
        return new_markdown_cell(source, metadata=metadata)
    return new_code_cell(source, metadata=metadata, outputs=[new_output("display_data", output)])


def lesson_of(cells, folder):
    path = folder / "99_made_up.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    return path


def slide_number(page):
    return page.get_attribute(".ck-slide", "data-number").partition(" ")[0]


def walk(page):
    """Yield each slide's measurements while it is on screen."""
    while True:
        slide = page.evaluate(MEASURE)
        yield slide
        number, total = slide["number"].split(" / ")
        if number == total:
            return
        page.keyboard.press("PageDown")
        assert page.get_attribute(".ck-slide", "data-number") == f"{int(number) + 1} / {total}"


def faults(slide, smallest_figure=SMALLEST_FIGURE):
    checks = [
        (slide["tall"] > 0, f"is {slide['tall']} px too tall"),
        (slide["wide"] > 0, f"is {slide['wide']} px too wide"),
        (slide["cut"] > 2, f"has {slide['cut']} px cut off"),
        (slide["type"] < SMALLEST_TYPE, f"has type of {slide['type']:g} px"),
        (slide["figure"] < smallest_figure, f"shrinks a wide figure to {slide['figure']:.0%}"),
        (slide["latex"], f"shows {slide['latex']} untypeset"),
    ]
    name = f"slide {slide['number']} ({slide['heading']})"
    return [f"{name} {fault}" for failed, fault in checks if failed]
