// Runs an exported deck.
import { Deck, group } from "./slides.js";
import { speaker } from "./speaker.js";

const deck = new Deck(document.querySelector("main"), (index) => {
  history.replaceState(null, "", `#${index + 1}`);
});
deck.slides = group(
  [...deck.stage.children].map((node) => ({
    node,
    type: node.dataset.type,
    source: node.querySelector(".ck-code")?.textContent.trimEnd() ?? "",
    hasOutput: Boolean(node.querySelector(".ck-output")),
    hidesCode: "hidesCode" in node.dataset,
  })),
);
const showAddressed = () => deck.show((parseInt(location.hash.slice(1)) || 1) - 1);
addEventListener("hashchange", showAddressed);
addEventListener("keydown", (event) => deck.press(event) && event.preventDefault());
const actions = {
  speak: () => speaker.open(),
  print: () => deck.printer.print(false),
  "print-notes": () => deck.printer.print(true),
  back: () => deck.show(deck.index - 1),
  on: () => deck.show(deck.index + 1),
};
for (const button of document.querySelectorAll("body > nav button")) {
  button.onclick = actions[button.value];
}
showAddressed();
speaker.resume();
