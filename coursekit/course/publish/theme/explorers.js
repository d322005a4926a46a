// An explorer's sliders choose among pictures. None but the first is fetched until one is moved.

function runExplorer(box) {
  const { folder, description, frames } = JSON.parse(box.dataset.explorer);
  const sliders = [...box.querySelectorAll("input")];
  const stops = sliders.map((slider) => JSON.parse(slider.dataset.stops));
  const headline = box.querySelector(".ck-headline");
  const enlarge = box.querySelector(".ck-enlarge");
  const handles = () => sliders.map((slider) => slider.valueAsNumber);
  const nameOf = (position) => position.map((stop, i) => stops[i][stop][0]).join("-");
  let shown = sliders.map((slider) => Number(slider.defaultValue));
  let isLoading = false;

  function speakHandles() {
    handles().forEach((stop, i) => sliders[i].setAttribute("aria-valuetext", stops[i][stop][1]));
  }

  // The picture, its description and the labels change together, so they always agree.
  function show(position, picture) {
    const old = box.querySelector("img");
    for (const name of ["width", "height", "class"]) {
      picture.setAttribute(name, old.getAttribute(name));
    }
    picture.alt = `${description} ${frames[nameOf(position)]}`;
    old.replaceWith(picture);
    headline.textContent = frames[nameOf(position)];
    box.classList.remove("ck-failed");
    box.querySelectorAll("label b").forEach((value, i) => {
      value.textContent = stops[i][position[i]][1];
    });
    shown = position;
  }

  function returnHandles() {
    shown.forEach((stop, i) => (sliders[i].value = stop));
    speakHandles();
  }

  // One picture at a time: on a slow line, a drag skips positions and builds up no queue.
  async function follow() {
    speakHandles();
    if (isLoading) return;
    isLoading = true;
    while (nameOf(handles()) !== nameOf(shown)) {
      const position = handles();
      const picture = new Image();
      picture.src = `${folder}/${nameOf(position)}.webp`;
      try {
        await picture.decode();
        show(position, picture);
      } catch {
        returnHandles();
        box.classList.add("ck-failed");
        headline.textContent = "That picture could not be loaded, so the slider has gone back.";
      }
    }
    isLoading = false;
  }

  for (const slider of sliders) {
    slider.disabled = false;
    slider.addEventListener("input", follow);
  }
  addEventListener("pageshow", follow); // a browser may restore the handles on coming back
  enlarge.hidden = false;
  enlarge.addEventListener("click", () => {
    const isEnlarged = box.classList.toggle("ck-enlarged");
    enlarge.setAttribute("aria-pressed", isEnlarged);
    box.querySelector(".ck-frame").tabIndex = isEnlarged ? 0 : -1; // to scroll it by keyboard
  });
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".ck-explorer").forEach(runExplorer);
});
