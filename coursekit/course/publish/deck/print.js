// Printing: a page for each slide, laid out just before the browser prints and removed after it.
import { copyOfNotes, drawSlide, element } from "./copies.js";

const SHEET = { width: 1280, height: 720 };
const SLIDES_ONLY = `@page { size: ${SHEET.width}px ${SHEET.height}px; margin: 0 }`;
const WITH_NOTES = "@page { size: portrait; margin: 14mm }";
const NOTES_SIZES = [15, 14, 13, 12, 11]; // pixels, from 11 to 8 points
const MOST_HEIGHT = 940; // pixels between the margins of Letter paper, which is shorter than A4

export class Printer {
  withNotes = false;

  constructor(deck) {
    this.deck = deck;
    const { signal } = deck.lifetime;
    addEventListener("beforeprint", () => this.layOut(), { signal });
    addEventListener("afterprint", () => this.clearAway(), { signal });
  }

  print(withNotes) {
    this.withNotes = withNotes;
    window.print();
  }

  layOut() {
    const { deck, withNotes } = this;
    this.pages?.remove();
    this.pages = element("div", "ck-pages", element("style", "", withNotes ? WITH_NOTES : SLIDES_ONLY));
    this.pages.classList.toggle("ck-with-notes", withNotes);
    document.body.append(this.pages);
    deck.slides.forEach((slide, index) => {
      const box = element("div", "ck-copy");
      const page = this.pages.appendChild(element("div", "ck-page", box));
      drawSlide(box, deck, index, SHEET);
      if (!withNotes) return;
      page.append(copyOfNotes(slide));
      // Notes that are too long even at the smallest size run on to a further page.
      for (const size of NOTES_SIZES) {
        page.style.setProperty("--ck-notes", size);
        if (page.offsetHeight <= MOST_HEIGHT) break;
      }
    });
  }

  clearAway() {
    this.pages?.remove();
    this.withNotes = false;
  }
}
