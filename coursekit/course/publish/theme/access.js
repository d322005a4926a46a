// What the theme and the notebooks' tables lack for a keyboard or a screen reader.

function nameTheSidebar() {
  // On a phone the theme moves the sidebar's parts into a dialog, so the part has the name.
  const sidebar = document.querySelector(".sidebar-primary-items__start");
  sidebar.setAttribute("role", "region");
  sidebar.setAttribute("aria-label", "The course");
  const names = {
    ".primary-toggle, #pst-primary-sidebar-modal": "Contents of the course",
    ".secondary-toggle, #pst-secondary-sidebar-modal": "Contents of this page",
    "#pst-search-dialog": "Search",
  };
  for (const [selector, name] of Object.entries(names)) {
    document.querySelectorAll(selector).forEach((part) => part.setAttribute("aria-label", name));
  }
}

// The corner of a table heads nothing, and should not be read out as a heading.
function demoteEmptyHeadings() {
  for (const heading of document.querySelectorAll("article th")) {
    if (heading.textContent.trim()) continue;
    const cell = document.createElement("td");
    for (const name of ["class", "style", "colspan", "rowspan"]) {
      if (heading.hasAttribute(name)) cell.setAttribute(name, heading.getAttribute(name));
    }
    heading.replaceWith(cell);
  }
}

// Not every screen reader takes MathML for a heading's text.
function spellOutFormulaHeadings() {
  for (const formula of document.querySelectorAll("article th math")) {
    const heading = formula.closest("th");
    if (heading.textContent.trim() !== formula.textContent) continue;
    const symbols = document.createElement("span");
    symbols.className = "visually-hidden";
    symbols.textContent = formula.textContent;
    heading.append(symbols);
  }
}

// A formula cannot break, so one that is longer than a line gets a line that scrolls.
function boxLongFormulas() {
  for (const formula of document.querySelectorAll("article p math:not([display])")) {
    const whole = formula.closest(".ck-unbroken") ?? formula;
    if (whole.getBoundingClientRect().width <= formula.closest("p").clientWidth) continue;
    const box = document.createElement("span");
    box.className = "ck-display";
    whole.replaceWith(box);
    box.append(whole);
  }
}

// Whatever is too wide for the screen takes the focus, so that the arrow keys can scroll it.
function reachWhatScrolls() {
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
      else target.removeAttribute("tabindex");
    }
  });
  const boxes = ".ck-display, .output.text_html, .output.text_html div";
  document.querySelectorAll(boxes).forEach((box) => watcher.observe(box));
}

addEventListener("DOMContentLoaded", () => {
  nameTheSidebar();
  demoteEmptyHeadings();
  spellOutFormulaHeadings();
  boxLongFormulas();
  reachWhatScrolls();
});
