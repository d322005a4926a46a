// Still copies of a slide and of its notes, for the speaker's window and for printing.
import { fit, prepare, scalesFor } from "./fit.js";

// Where a slide would scroll on the screen, its copy shrinks further.
const LAST_RESORTS = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2];

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Fill `box` with a slide as it looks on a screen of this size, scaled to the box's width. */
export function drawSlide(box, deck, index, { width, height }, wantsCode = null) {
  const cells = deck.slides[index].cells.map(copyOfCell);
  const stage = element("div", "ck-slide", ...cells.map((cell) => cell.node));
  deck.label(stage, index);
  const screen = element("div", "ck-screen", stage);
  box.style.aspectRatio = `${width} / ${height}`;
  box.replaceChildren(screen);
  Object.assign(screen.style, { width: `${width}px`, height: `${height}px` });
  screen.style.transform = `scale(${box.clientWidth / width})`;
  const scales = scalesFor(stage);
  fit(stage, cells, wantsCode, [...scales, ...LAST_RESORTS.map((part) => part * scales.at(-1))]);
}

/** A slide's notes, after its questions with their answers open. */
export function copyOfNotes({ cells, notes }) {
  const questions = cells
    .flatMap(({ node }) => [...node.querySelectorAll(".coursekit-question")])
    .map((question) => element("div", "ck-shown", copyOfNode(question)));
  for (const option of questions.flatMap((each) => [...each.querySelectorAll("details")])) {
    option.open = true;
  }
  const prose = notes.map(copyOfCell);
  prose.forEach(prepare);
  return element("div", "ck-slide ck-notes", ...questions, ...prose.map((cell) => cell.node));
}

function copyOfCell(cell) {
  const node = copyOfNode(cell.node);
  node.querySelector(".jp-cell-toolbar")?.remove(); // its buttons cannot live in another window
  // JupyterLab's editor draws only the lines that are on screen.
  const editor = node.matches(".jp-CodeCell") && node.querySelector(".jp-InputArea-editor");
  if (editor) editor.replaceChildren(element("div", "cm-content", cell.source));
  return { ...cell, node };
}

function copyOfNode(original) {
  const copy = original.cloneNode(true);
  // A copy is measured at once, before its pictures have loaded.
  const pictures = original.querySelectorAll("img");
  copy.querySelectorAll("img").forEach((picture, position) => {
    const { naturalWidth: width, naturalHeight: height } = pictures[position];
    if (width && !picture.matches("[width], [height]")) Object.assign(picture, { width, height });
    picture.decoding = "sync";
  });
  // A link to a file of the course would lead nowhere from a PDF.
  for (const link of copy.querySelectorAll("a[href]")) {
    if (/^https?:/.test(link.href) && link.origin !== location.origin) link.target = "_blank";
    else link.removeAttribute("href");
  }
  // Boxes that share a name close one another.
  for (const box of copy.querySelectorAll("details")) box.removeAttribute("name");
  return copy;
}
