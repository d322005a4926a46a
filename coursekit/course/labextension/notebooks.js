// What makes a notebook pleasant to come back to.
const WIDGET = "application/vnd.jupyter.widget-view+json";
const IN_COURSE = /(?:^|\/)(notebooks|exercises|solutions)\/([a-z\d-]+_)?\d\d_[^/]*$/;

/** JupyterLab calls this for each notebook that it opens. */
export function lookAfter(panel, context) {
  ignoreTheKernelsDetails(context.model);
  keepPictures(panel, context);
  context.ready.then(() => nameTab(panel, context));
  context.pathChanged.connect(() => nameTab(panel, context), panel);
}

/** Change the notebook in a way that is not worth asking its owner to save. */
function withoutEditing(model, change) {
  const { dirty } = model;
  change();
  model.dirty = dirty;
}

/** A kernel that starts writes its version and display name into the notebook. That is no edit. */
function ignoreTheKernelsDetails(model) {
  const setMetadata = model.setMetadata.bind(model);
  model.setMetadata = (key, value) => {
    const isSameKernel = key === "kernelspec" && value?.name === model.getMetadata(key)?.name;
    if (isSameKernel || key === "language_info") {
      withoutEditing(model, () => setMetadata(key, value));
    } else {
      setMetadata(key, value);
    }
  };
}

/** A lesson, its set and its solutions share a file name. Changing the label would rename it. */
function nameTab({ title }, { model, path }) {
  const [, folder] = path.match(IN_COURSE) ?? [];
  const isOurs = [...model.cells].some((cell) => cell.sharedModel.source.includes("coursekit"));
  title.dataset = { ...title.dataset, coursekit: (isOurs && folder) || "" };
}

// Each explorer's text ends like this: see Explorer.__repr__.
const isExplorer = ({ data }) => /to move the sliders\.$/.test(data["text/plain"]);

function explorersIn({ outputs }) {
  const all = Array.from({ length: outputs?.length ?? 0 }, (_, index) => outputs.get(index));
  return all.filter(isExplorer);
}

/** Show an explorer's sliders only while the kernel has them, and otherwise its picture. */
function keepPictures({ content: notebook }, { model, sessionContext }) {
  const putAway = new WeakMap();

  function showPictures(cells) {
    const explorers = [...cells].flatMap(explorersIn);
    for (const output of explorers) {
      const { [WIDGET]: sliders, ...data } = output.data;
      if (!sliders) continue;
      putAway.set(output, { ...sliders }); // a copy, because a view that is closed blanks its id
      withoutEditing(model, () => output.setData({ data }));
    }
    return explorers.filter((output) => putAway.has(output));
  }

  // A kernel outlives a reload of the page, and so do its sliders.
  async function showWhatIsLive(cells) {
    const explorers = showPictures(cells);
    const kernel = sessionContext.session?.kernel;
    if (!kernel || !explorers.length) return;
    const { comms = {} } = (await kernel.requestCommInfo({})).content;
    for (const output of explorers) {
      const sliders = putAway.get(output);
      if (output.isDisposed || !(sliders.model_id in comms)) continue;
      withoutEditing(model, () => output.setData({ data: { ...output.data, [WIDGET]: sliders } }));
    }
  }

  function markPictures() {
    for (const cell of notebook.widgets) {
      const isStill = explorersIn(cell.model).some((output) => !output.data[WIDGET]);
      cell.toggleClass("ck-still", isStill);
    }
  }

  // Cells arrive in the middle of a change to the notebook, which must finish first.
  model.cells.changed.connect((_, { newValues }) => {
    queueMicrotask(() => showWhatIsLive(newValues));
  }, notebook);
  sessionContext.kernelChanged.connect(() => showWhatIsLive(model.cells), notebook);
  sessionContext.statusChanged.connect((_, status) => {
    if (["restarting", "autorestarting", "dead"].includes(status)) showPictures(model.cells);
  }, notebook);
  notebook.modelContentChanged.connect(() => queueMicrotask(markPictures));
}
