// jupyterlab-deck saves "a deck is showing" as a setting. A tab that was closed during a talk would
// then make the next start a deck too, with no menus. We keep that fact in the tab instead.
const SETTINGS = "@deathbeds/jupyterlab-deck:plugin";
const IS_PRESENTING = "coursekit-slides";

export async function keepTalkInTab(app, decks, registry) {
  const wasPresenting = Boolean(sessionStorage.getItem(IS_PRESENTING));
  const settings = await registry.load(SETTINGS);
  const isActive = () => settings.composite.active === true;

  const record = () => {
    if (!isActive()) return sessionStorage.removeItem(IS_PRESENTING);
    sessionStorage.setItem(IS_PRESENTING, "yes");
    // Straight to the server: told through the registry, this tab would end its talk.
    const saved = JSON.stringify({ ...settings.user, active: false }, null, 4);
    app.serviceManager.settings.save(SETTINGS, saved);
  };
  settings.changed.connect(record);

  if (isActive() && !wasPresenting) {
    // Saved before this extension could undo it. That start cannot be stopped until it is made.
    const stop = () => {
      decks.activeChanged.disconnect(stop);
      decks.stop();
    };
    decks.activeChanged.connect(stop);
  } else if (wasPresenting) {
    await app.restored;
    await decks.start();
  }
}
