// A presenter for jupyterlab-deck. Its own drops cells marked "-", and cannot fit a slide.
import { Deck, group, isForAControl } from "./slides.js";
import { speaker } from "./speaker.js";

const slideType = (cell) => cell.model.getMetadata("slideshow")?.slide_type;
// For a notebook with no slide types, such as a problem set.
const typeByHeading = ({ model }) =>
  model.type === "markdown" && model.sharedModel.getSource().startsWith("#") ? "slide" : "-";
const hidesCode = ({ model }) =>
  model.type === "code" &&
  Boolean(model.getMetadata("tags")?.includes("hide-input") || model.getMetadata("jupyter")?.source_hidden);

/** JupyterLab draws cells when it is idle, which is too late for a slide or a page that is wanted. */
function drawEveryCell(notebook) {
  notebook.widgets.forEach((cell, position) => {
    if (!cell.isPlaceholder()) return;
    cell.dataset.windowedListIndex = position;
    notebook.layout.insertWidget(position, cell);
  });
}

// Outlives a reload of the page, and is dropped when the talk ends.
const placeIn = (panel) => `coursekit-slides:${panel.context.path}`;

export class Presenter {
  id = "coursekit";
  rank = 50; // ahead of jupyterlab-deck's own
  capabilities = {};

  constructor(manager, Signal) {
    this.manager = manager;
    this.activeChanged = new Signal(this);
  }

  accepts(panel) {
    return panel.hasClass("jp-NotebookPanel") ? panel : null;
  }

  async start(panel) {
    if (this.panel === panel) return;
    this.stop();
    this.panel = panel;
    const place = sessionStorage.getItem(placeIn(panel));
    const notebook = (this.notebook = panel.content);
    this.deck = new Deck(notebook.viewportNode, () => this.onShow());
    // JupyterLab clips each panel to its own box, and a slide takes the whole window.
    for (let node = this.deck.stage.parentElement; node; node = node.parentElement) {
      node.classList.add("ck-frame");
    }
    notebook.activeCellChanged.connect(this.follow, this);
    notebook.modelContentChanged.connect(this.follow, this);
    window.addEventListener("keydown", this.onKey, true);
    await panel.context.ready; // a link, or a reload, brings us a notebook that is still empty
    if (this.panel !== panel) return;
    if (place !== null) notebook.activeCellIndex = Number(place);
    this.follow();
    // Printing does not wait for the maths fonts of slides that have not been shown yet.
    Promise.allSettled([...document.fonts].map((font) => font.load()));
    speaker.resume();
  }

  stop() {
    if (!this.panel) return;
    const { notebook, deck } = this;
    sessionStorage.removeItem(placeIn(this.panel));
    this.panel = null;
    notebook.activeCellChanged.disconnect(this.follow, this);
    notebook.modelContentChanged.disconnect(this.follow, this);
    window.removeEventListener("keydown", this.onKey, true);
    deck.close();
    for (const node of document.querySelectorAll(".ck-frame")) node.classList.remove("ck-frame");
    notebook.activeCell?.node.scrollIntoView();
  }

  async style() {}

  async go(panel, direction) {
    this.deck.show(this.deck.index + (["forward", "down"].includes(direction) ? 1 : -1));
  }

  async canGo() {
    const { index = 0, slides = [] } = this.deck ?? {};
    const [back, forward] = [index > 0, index < slides.length - 1];
    return { back, forward, up: back, down: forward };
  }

  /** Show the slide that the notebook's active cell belongs to, or comes after. */
  follow() {
    const { notebook, deck } = this;
    drawEveryCell(notebook);
    const typeOf = notebook.widgets.some(slideType) ? slideType : typeByHeading;
    deck.slides = group(
      notebook.widgets.map((cell, position) => ({
        position,
        node: cell.node,
        type: typeOf(cell),
        source: cell.model.sharedModel.getSource(),
        hasOutput: cell.model.outputs?.length > 0,
        hidesCode: hidesCode(cell),
      })),
    );
    const hasBegun = ({ cells }) => cells[0]?.position <= notebook.activeCellIndex;
    deck.show(deck.slides.findLastIndex(hasBegun));
  }

  onShow() {
    // Keys such as Shift+Enter act on the active cell, so it must be one that is on screen.
    const positions = this.deck.cells.map((cell) => cell.position);
    if (positions.length && !positions.includes(this.notebook.activeCellIndex)) {
      this.notebook.activeCellIndex = positions[0];
    }
    if (positions.length) sessionStorage.setItem(placeIn(this.panel), positions[0]);
    this.activeChanged.emit();
  }

  onKey = (event) => {
    const { key, target, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (target.closest(".jp-Dialog, .lm-Menu")) return;
    if (this.deck.press(event)) event.preventDefault();
    else if (target.closest(".cm-editor") || this.runsOrSaves(event)) return;
    else if (isForAControl(event) && !(shiftKey || ctrlKey || metaKey || altKey)) return;
    else if (key === "Escape") this.manager.stop();
    // JupyterLab sees no other key, since its shortcuts cut, insert and retype cells out of sight.
    event.stopPropagation();
  };

  runsOrSaves({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    if (altKey) return false;
    if (ctrlKey || metaKey) return !shiftKey && ["Enter", "s"].includes(key);
    // In the last cell, Shift+Enter would add another.
    const { activeCellIndex, widgets } = this.notebook;
    return shiftKey && key === "Enter" && activeCellIndex < widgets.length - 1;
  }
}
