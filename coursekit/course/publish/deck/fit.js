// How a slide is made to fit its stage, which is the screen, a preview or a printed page.

// Largest and smallest sizes on a 1280 × 720 screen: type in pixels, figures as a multiple.
const SIZES = { text: [32, 24], detail: [28, 20], figure: [1.3, 0.9] };
const STEPS = 8;
const MOST_LINES = 6;
const OUTPUTS = ":is(.ck-output, .jp-OutputArea-child)";
// How `ck.check` replies to a line that is still to be finished.
const UNANSWERED = "○ No answer yet.";

/** Mark a cell as shown, and its replies of "no answer yet" as not to be. */
export function prepare({ node, source }) {
  node.classList.add("ck-shown");
  node.style.setProperty("--ck-columns", Math.max(1, ...source.split("\n").map((s) => s.length)));
  for (const output of node.querySelectorAll(OUTPUTS)) {
    const reply = output.querySelector("blockquote strong")?.textContent;
    output.classList.toggle("ck-unanswered", reply === UNANSWERED);
  }
}

/** The scales to try. A small screen keeps the sizes of 1280 × 720 wherever it has room for them. */
export function scalesFor(stage) {
  const screen = Math.min(stage.offsetWidth / 1280, stage.offsetHeight / 720);
  return screen < 1 ? [1, (1 + screen) / 2, screen] : [screen];
}

/**
 * Take the largest size that fits, folding the code away if none does.
 * `wantsCode` is the presenter's choice, or null if they have made none.
 */
export function fit(stage, cells, wantsCode, scales = scalesFor(stage)) {
  cells.forEach(prepare);
  stage.style.setProperty("--ck-width", stage.offsetWidth);
  const foldings = wantsCode === null ? [startsFolded, mayFold] : [wantsCode ? () => false : canFold];
  for (const scale of scales) {
    stage.style.setProperty("--ck-screen", scale);
    for (const folds of foldings) {
      for (const cell of cells) cell.node.classList.toggle("ck-folded", folds(cell));
      if (fitsAtSomeSize(stage, scale)) return;
    }
  }
}

function fitsAtSomeSize(stage, scale) {
  for (let step = 0; step <= STEPS; step++) {
    for (const [name, [large, small]] of Object.entries(SIZES)) {
      stage.style.setProperty(`--ck-${name}`, scale * (large + ((small - large) * step) / STEPS));
    }
    if (stage.scrollHeight <= stage.clientHeight && stage.scrollWidth <= stage.clientWidth) {
      return true;
    }
  }
  return false;
}

const canFold = (cell) => cell.hasOutput || cell.hidesCode;

// A line to finish is the point of its slide.
const mayFold = (cell) =>
  cell.hidesCode || (cell.hasOutput && !cell.node.querySelector(".ck-unanswered"));

function startsFolded(cell) {
  // So is a figure or a question, however little code makes it.
  const speaksForItself = Boolean(cell.node.querySelector(`${OUTPUTS} :is(img, .coursekit-question)`));
  const isLong = cell.source.split("\n").length > MOST_LINES;
  return mayFold(cell) && (cell.hidesCode || speaksForItself || isLong);
}
