// Runs an exported deck. It follows slides.js in the same script, so it imports nothing.
const deck = new Deck(document.querySelector("main"), (index) => {
  history.replaceState(null, "", `#${index + 1}`);
});
deck.slides = group(
  [...deck.stage.children].map((node) => ({
    node,
    type: node.dataset.type,
    source: node.querySelector(".ck-code")?.textContent.trimEnd() ?? "",
    hasOutput: Boolean(node.querySelector(".ck-output")),
  })),
);
const showAddressed = () => deck.show((parseInt(location.hash.slice(1)) || 1) - 1);
addEventListener("hashchange", showAddressed);
addEventListener("keydown", (event) => deck.press(event) && event.preventDefault());
for (const button of document.querySelectorAll("nav button")) {
  button.onclick = () => deck.show(deck.index + Number(button.value));
}
showAddressed();
