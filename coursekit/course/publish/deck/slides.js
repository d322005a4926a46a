// What live and static decks share: which cells make a slide, which slide is shown, and the keys.
import { fit } from "./fit.js";
import { Printer } from "./print.js";
import { speaker } from "./speaker.js";

// Clickers send one or the other for their "blank screen" button.
const BLANKING_KEYS = ["b", "."];

/**
 * Group cells, each { node, type, source, hasOutput, hidesCode }, into slides, each
 * { cells, notes }. Notes belong to the slide before them, or else to the first.
 */
export function group(cells) {
  const slides = [{ cells: [], notes: [] }];
  for (const cell of cells) {
    if (cell.type === "skip") continue;
    const opensSlide = cell.type === "slide" || cell.type === "subslide";
    if (opensSlide && slides.at(-1).cells.length) slides.push({ cells: [], notes: [] });
    slides.at(-1)[cell.type === "notes" ? "notes" : "cells"].push(cell);
  }
  return slides;
}

export class Deck {
  index = 0;
  slides = [];
  wantsCode = null; // null leaves the choice to `fit`
  lifetime = new AbortController();
  printer = new Printer(this);
  // Maths, figures and widgets arrive late, and the window can change.
  watcher = new ResizeObserver(() => requestAnimationFrame(() => this.fit()));
  blank = Object.assign(document.createElement("div"), {
    className: "ck-blank",
    onclick: () => this.setBlank(false),
  });

  constructor(stage, onShow) {
    Object.assign(this, { stage, onShow });
    stage.classList.add("ck-slide");
    speaker.follow(this);
  }

  close() {
    this.lifetime.abort();
    this.slides = [];
    this.clear();
    this.blank.remove();
    this.stage.classList.remove("ck-slide");
    speaker.follow(null);
  }

  get cells() {
    return this.slides[this.index]?.cells ?? [];
  }

  show(index) {
    index = Math.max(0, Math.min(index, this.slides.length - 1));
    const moved = index !== this.index;
    this.index = index;
    if (moved) this.wantsCode = null;
    this.clear(this.cells.map((cell) => cell.node));
    this.watcher.observe(this.stage, { box: "border-box" });
    for (const { node } of this.cells) this.watcher.observe(node);
    this.fit();
    if (moved) this.stage.scrollTo(0, 0);
    this.onShow(index);
  }

  clear(kept = []) {
    this.watcher.disconnect();
    for (const node of this.stage.querySelectorAll(".ck-shown")) {
      if (!kept.includes(node)) node.classList.remove("ck-shown", "ck-folded");
    }
  }

  /** Give a stage its slide's number, and the latest heading if the slide has none of its own. */
  label(stage, index) {
    const headings = this.slides
      .slice(0, index + 1)
      .map(({ cells }) => cells[0]?.node.querySelector("h1, h2, h3"));
    const repeated = headings.at(-1) ? null : headings.findLast(Boolean);
    stage.dataset.heading = repeated?.textContent.replace("¶", "") ?? "";
    stage.dataset.number = `${index + 1} / ${this.slides.length}`;
  }

  fit() {
    const { stage } = this;
    const scrolled = stage.scrollTop;
    this.label(stage, this.index);
    fit(stage, this.cells, this.wantsCode);
    stage.scrollTop = scrolled;
    speaker.refresh();
  }

  setBlank(isBlank) {
    if (isBlank) document.body.append(this.blank);
    else this.blank.remove();
    speaker.refresh();
  }

  /** Act on a key, and say whether it was one of ours. */
  press(event) {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey || key === "Shift") return false;
    // A clicker's "start" button sends F5, and a reload would lose the sliders and the notes.
    if (key === "F5") event.preventDefault();
    if (this.blank.isConnected) {
      this.setBlank(false); // any key brings back the same slide
      return true;
    }
    if (isForAControl(event)) return false;
    const [back, on] = [this.index - 1, this.index + 1];
    const goal = {
      ArrowLeft: back, ArrowUp: back, PageUp: back, Home: 0,
      ArrowRight: on, ArrowDown: on, PageDown: on, End: Infinity,
      " ": shiftKey ? back : on,
    }[key];
    const letter = key.toLowerCase();
    if (goal !== undefined) this.show(goal);
    else if (BLANKING_KEYS.includes(letter)) this.setBlank(true);
    else if (letter === "s") speaker.open();
    else if (letter === "p") this.printer.print(shiftKey);
    else if (letter === "c") {
      this.wantsCode = Boolean(this.stage.querySelector(".ck-folded"));
      this.fit();
    } else return false;
    return true;
  }
}

/** Whether a key types in a box, or moves a slider or a list, that has the focus. */
export function isForAControl({ key, target }) {
  // A slider's number can be typed over, but a click on it must not stop the clicker.
  if (target.closest(".widget-readout")) return /^([\d.e-]|Backspace|Delete|Enter)$/.test(key);
  // Only a box of several lines has any use for the clicker's keys.
  if (target.matches("input") && key.startsWith("Page")) return false;
  if (target.matches(":read-write")) return true;
  return Boolean(target.closest("[role=slider], select")) && /^(Arrow|Home|End)/.test(key);
}
