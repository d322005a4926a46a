// The speaker's window: this slide, the next one, the notes and a clock.
// It has no script of its own. The deck's page fills it, which works from a file as from a server.
import { copyOfNotes, drawSlide, element } from "./copies.js";

const WINDOW_NAME = "coursekit-speaker";
const TICK = 250; // milliseconds
const TYPE = { usual: 22, least: 14, most: 40, step: 2 }; // pixels
const LAYOUT = `
  <header>
    <span><time data-part="elapsed" role="timer" aria-label="Time spent"></time>
      <button data-part="pause"></button> <button data-part="reset">Reset</button></span>
    <span><button data-part="back" aria-label="Previous slide">←</button>
      <b data-part="number"></b> <button data-part="on" aria-label="Next slide">→</button></span>
    <span><button data-part="smaller" aria-label="Smaller notes">A−</button>
      <button data-part="larger" aria-label="Larger notes">A+</button></span>
    <time data-part="now" aria-label="Time of day"></time>
  </header>
  <aside>
    <h2 data-part="status"></h2><div data-part="current" class="ck-copy" inert></div>
    <h2 data-part="coming"></h2><div data-part="next" class="ck-copy" inert></div>
  </aside>
  <article data-part="notes" aria-label="Notes"></article>`;

class Speaker {
  deck = null;
  popup = null;
  // `pausedAt` is null while the clock runs.
  state = { startedAt: 0, pausedAt: null, type: TYPE.usual };
  // A slider was moved, a cell was run or an answer was opened.
  watcher = new MutationObserver(() => (this.isStale = true));

  /** Show this deck, or none, now and whenever the window is open. */
  follow(deck) {
    this.deck = deck;
    this.watcher.disconnect();
    const changes = { subtree: true, childList: true, attributeFilter: ["open"] };
    if (deck) this.watcher.observe(deck.stage, changes);
    this.refresh();
  }

  open() {
    if (this.page) return this.popup.focus();
    if (this.popup?.closed === false) this.popup.close(); // left by another file: see `resume`
    else Object.assign(this.state, { startedAt: Date.now(), pausedAt: null });
    this.connect();
  }

  /**
   * Take over the window that this tab had open before a reload, or for another lesson.
   * A browser refuses that to a deck that was opened as a file, which must open a new window.
   */
  resume() {
    const left = sessionStorage.getItem(WINDOW_NAME);
    if (!left) return;
    sessionStorage.removeItem(WINDOW_NAME);
    Object.assign(this.state, JSON.parse(left));
    this.connect();
  }

  connect() {
    this.popup = window.open("", WINDOW_NAME, "popup, width=1200, height=760");
    clearInterval(this.timer);
    this.timer = setInterval(() => this.tick(), TICK);
    addEventListener("pagehide", this.leave);
    this.refresh();
  }

  leave = () => {
    if (this.popup?.closed !== false) return;
    sessionStorage.setItem(WINDOW_NAME, JSON.stringify(this.state));
    const notice = "The deck was closed or reloaded. Press S in a deck to go on.";
    this.page?.body.replaceChildren(element("div", "ck-speaker", element("header", "", notice)));
  };

  /** The window's document, unless it is closed or is not ours. */
  get page() {
    try {
      return this.popup?.closed === false ? this.popup.document : null;
    } catch {
      return null;
    }
  }

  refresh() {
    this.isStale = true;
    this.tick();
  }

  tick() {
    if (this.popup?.closed !== false) clearInterval(this.timer);
    const { page } = this;
    if (!page?.body) return;
    if (!page.body.contains(this.root ?? null)) this.build(page); // new, or reloaded
    this.showClocks();
    if (this.isStale) this.draw(page);
  }

  build(page) {
    this.root = Object.assign(element("div", "ck-speaker"), { innerHTML: LAYOUT });
    const parts = [...this.root.querySelectorAll("[data-part]")];
    this.parts = Object.fromEntries(parts.map((part) => [part.dataset.part, part]));
    this.styles = new Map();
    this.isStale = true;
    page.head.replaceChildren();
    page.title = `Notes: ${document.title}`;
    page.body.className = document.body.className; // JupyterLab's theme depends on it
    page.body.replaceChildren(this.root);

    const { state } = this;
    const actions = {
      back: () => this.deck?.show(this.deck.index - 1),
      on: () => this.deck?.show(this.deck.index + 1),
      smaller: () => (state.type = Math.max(TYPE.least, state.type - TYPE.step)),
      larger: () => (state.type = Math.min(TYPE.most, state.type + TYPE.step)),
      reset: () => (state.startedAt = state.pausedAt ?? Date.now()),
      pause: () => {
        if (state.pausedAt) state.startedAt += Date.now() - state.pausedAt;
        state.pausedAt = state.pausedAt ? null : Date.now();
      },
    };
    for (const [name, act] of Object.entries(actions)) {
      this.parts[name].onclick = () => {
        act();
        this.refresh();
      };
    }
    // A clicker types into whichever window has the focus.
    page.onkeydown = (event) => {
      if (this.deck?.press(event)) event.preventDefault();
    };
    this.popup.onresize = () => this.refresh();
  }

  showClocks() {
    const { startedAt, pausedAt } = this.state;
    const elapsed = new Date((pausedAt ?? Date.now()) - startedAt);
    this.write("elapsed", elapsed.toISOString().slice(11, 19).replace(/^0/, ""));
    this.write("pause", pausedAt ? "Resume" : "Pause");
    this.write("now", new Date().toLocaleTimeString([], { timeStyle: "short" }));
  }

  write(part, text) {
    if (this.parts[part].textContent !== text) this.parts[part].textContent = text;
  }

  draw(page) {
    const { deck, parts } = this;
    this.isStale = false;
    this.copyStyles(page);
    this.root.style.setProperty("--ck-notes", this.state.type);
    this.root.style.setProperty("--ck-aspect", innerWidth / innerHeight);
    const slide = deck?.slides[deck.index];
    const hasNext = Boolean(deck?.slides[deck.index + 1]);
    [parts.current.hidden, parts.next.hidden] = [!slide, !hasNext];
    if (!slide) {
      for (const part of ["number", "coming", "notes"]) this.write(part, "");
      return this.write("status", "No deck is showing");
    }
    this.write("number", deck.stage.dataset.number);
    this.write("status", deck.blank.isConnected ? "The screen is blank" : "On the screen");
    this.write("coming", hasNext ? "Next" : "This is the last slide");
    this.root.classList.toggle("ck-blanked", deck.blank.isConnected);
    const screen = { width: innerWidth, height: innerHeight };
    drawSlide(parts.current, deck, deck.index, screen, deck.wantsCode);
    if (hasNext) drawSlide(parts.next, deck, deck.index + 1, screen);

    const notes = copyOfNotes(slide);
    // Left alone if they are the same, so that the speaker keeps their place in them.
    if (notes.isEqualNode(parts.notes.firstChild)) return;
    parts.notes.replaceChildren(notes);
    parts.notes.scrollTop = 0;
  }

  copyStyles(page) {
    for (const sheet of document.styleSheets) {
      if (sheet.ownerNode.closest(".ck-slide, .ck-pages")) continue; // an output's come with its copy
      if (!this.styles.has(sheet)) {
        const copy = sheet.ownerNode.cloneNode(true);
        if (sheet.href) Object.assign(copy, { href: sheet.href, onload: () => this.refresh() });
        this.styles.set(sheet, page.head.appendChild(copy));
      }
      if (sheet.href) continue;
      // MathJax adds a rule, which no copy of the text has, for each new symbol that it meets.
      const copy = this.styles.get(sheet);
      if (copy.sheet.cssRules.length !== sheet.cssRules.length) {
        copy.textContent = [...sheet.cssRules].map((rule) => rule.cssText).join("\n");
      }
    }
  }
}

// One for the tab, so that the window and its clock outlast a visit to the notebook.
export const speaker = new Speaker();
