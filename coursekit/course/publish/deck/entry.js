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
      const modules = await Promise.all([
        import(new URL("live.js", here)),
        import(new URL("session.js", here)),
        borrow("@deathbeds/jupyterlab-deck"),
        borrow("@jupyterlab/settingregistry"),
        borrow("@lumino/signaling"),
      ]);
      const [{ Presenter }, { keepTalkInTab }, { IDeckManager }, { ISettingRegistry }, { Signal }] =
        modules;
      for (const name of ["slides.css", "copies.css"]) {
        const style = { rel: "stylesheet", href: new URL(name, here) };
        document.head.append(Object.assign(document.createElement("link"), style));
      }
      const plugin = {
        id: "coursekit-slides:presenter",
        autoStart: true,
        requires: [IDeckManager, ISettingRegistry],
        activate(app, decks, settings) {
          decks.addPresenter(new Presenter(decks, Signal));
          keepTalkInTab(app, decks, settings); // not awaited, since it waits for JupyterLab to start
        },
      };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
