// What live and static decks share: which cells make a slide, how it is made to fit, and the keys.

// Largest and smallest sizes on a 1280 × 720 screen: type in pixels, figures as a multiple.
const SIZES = { text: [32, 24], detail: [28, 20], figure: [1.3, 0.9] };
const STEPS = 8;
const MOST_LINES = 6;
// Clickers send one or the other for their "blank screen" button.
const BLANKING_KEYS = ["b", "."];

/** Group cells, each { node, type, source, hasOutput }, into slides. */
export function group(cells) {
  const slides = [];
  for (const cell of cells) {
    if (cell.type === "notes" || cell.type === "skip") continue;
    if (cell.type === "slide" || cell.type === "subslide" || !slides.length) slides.push([]);
    slides.at(-1).push(cell);
  }
  return slides;
}

export class Deck {
  index = 0;
  slides = [];
  wantsCode = null; // null leaves the choice to `fit`
  // Maths, figures and widgets arrive late, and the window can change.
  watcher = new ResizeObserver(() => requestAnimationFrame(() => this.fit()));
  blank = Object.assign(document.createElement("div"), {
    className: "ck-blank",
    onclick: () => this.blank.remove(),
  });

  constructor(stage, onShow) {
    Object.assign(this, { stage, onShow });
    stage.classList.add("ck-slide");
  }

  get cells() {
    return this.slides[this.index] ?? [];
  }

  show(index) {
    index = Math.max(0, Math.min(index, this.slides.length - 1));
    const moved = index !== this.index;
    this.index = index;
    if (moved) this.wantsCode = null;
    this.clear(this.cells.map((cell) => cell.node));
    this.watcher.observe(this.stage, { box: "border-box" });
    for (const { node, source } of this.cells) {
      node.classList.add("ck-shown");
      node.style.setProperty("--ck-columns", Math.max(1, ...source.split("\n").map((s) => s.length)));
      this.watcher.observe(node);
    }
    this.stage.dataset.number = `${index + 1} / ${this.slides.length}`;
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

  /** Take the largest size that fits, folding the code away if none does. Failing that, scroll. */
  fit() {
    const { stage } = this;
    const scrolled = stage.scrollTop;
    const heading = (cells) => cells[0]?.node.querySelector("h1, h2, h3");
    const latest = this.slides.slice(0, this.index + 1).map(heading).findLast(Boolean);
    stage.dataset.heading = heading(this.cells) ? "" : (latest?.textContent.replace("¶", "") ?? "");

    const screen = Math.min(innerWidth / 1280, innerHeight / 720);
    // A smaller screen keeps the sizes of 1280 × 720, on every slide that has room for them.
    const scales = screen < 1 ? [1, (1 + screen) / 2, screen] : [screen];
    scales.some((scale) => this.fitsAt(scale));
    stage.scrollTop = scrolled;
  }

  fitsAt(scale) {
    const { stage } = this;
    stage.style.setProperty("--ck-screen", scale);
    const mostLines = { null: [MOST_LINES, 0], true: [Infinity], false: [0] }[this.wantsCode];
    for (const most of mostLines) {
      for (const { node, source, hasOutput } of this.cells) {
        // A figure is the point of its slide, however little code draws it.
        const lines = source.includes("ck.plot.show(") ? Infinity : source.split("\n").length;
        node.classList.toggle("ck-folded", hasOutput && lines > most);
      }
      for (let step = 0; step <= STEPS; step++) {
        for (const [name, [large, small]] of Object.entries(SIZES)) {
          stage.style.setProperty(`--ck-${name}`, scale * (large + ((small - large) * step) / STEPS));
        }
        if (stage.scrollHeight <= stage.clientHeight && stage.scrollWidth <= stage.clientWidth) {
          return true;
        }
      }
    }
    return false;
  }

  /** Act on a key, and say whether it was one of ours. */
  press(event) {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey || key === "Shift") return false;
    if (this.blank.isConnected) {
      this.blank.remove(); // any key brings back the same slide
      return true;
    }
    if (isForAControl(event)) return false;
    const [back, on] = [this.index - 1, this.index + 1];
    const goal = {
      ArrowLeft: back, ArrowUp: back, PageUp: back, Home: 0,
      ArrowRight: on, ArrowDown: on, PageDown: on, End: Infinity,
      " ": shiftKey ? back : on,
    }[key];
    if (goal !== undefined) this.show(goal);
    else if (BLANKING_KEYS.includes(key.toLowerCase())) document.body.append(this.blank);
    else if (key.toLowerCase() === "c") {
      this.wantsCode = Boolean(this.stage.querySelector(".ck-folded"));
      this.fit();
    } else return false;
    return true;
  }
}

/** Whether a key types in a box, or moves a slider or a list, that has the focus. */
export function isForAControl({ key, target }) {
  if (target.matches(":read-write")) return true;
  return Boolean(target.closest("[role=slider], select")) && /^(Arrow|Home|End)/.test(key);
}
