// A prebuilt JupyterLab extension with no build step. It borrows nothing from JupyterLab's modules.
(() => {
  const beside = ((here) => (name) => new URL(name, here))(document.currentScript.src);

  (window._JUPYTERLAB ??= {})["coursekit-notebooks"] = {
    init() {},
    async get() {
      const { lookAfter } = await import(beside("notebooks.js"));
      const link = document.head.appendChild(document.createElement("link"));
      Object.assign(link, { rel: "stylesheet", href: beside("notebooks.css") });
      const activate = (app) =>
        app.docRegistry.addWidgetExtension("Notebook", { createNew: lookAfter });
      const plugin = { id: "coursekit-notebooks:plugin", autoStart: true, activate };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
