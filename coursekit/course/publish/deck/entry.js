// What JupyterLab asks of a prebuilt extension, written out so that there is nothing to build.
(() => {
  const here = document.currentScript.src;
  let shared;
  const borrow = async (name) => (await Object.values(shared[name])[0].get())();

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["coursekit-slides"] = {
    init(scope) {
      shared = scope;
    },
    async get() {
      const [{ Presenter }, { IDeckManager }, { Signal }] = await Promise.all([
        import(new URL("live.js", here)),
        borrow("@deathbeds/jupyterlab-deck"),
        borrow("@lumino/signaling"),
      ]);
      const style = { rel: "stylesheet", href: new URL("slides.css", here) };
      document.head.append(Object.assign(document.createElement("link"), style));
      const plugin = {
        id: "coursekit-slides:presenter",
        autoStart: true,
        requires: [IDeckManager],
        activate: (app, decks) => decks.addPresenter(new Presenter(decks, Signal)),
      };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
