// Starting and ending the show, and its keys. While it lasts, JupyterLab's own shortcuts are off.

import { Show } from "./show.js";

const MEMORY = "rlkit-show"; // in sessionStorage, which outlives a reload
const FORWARD = ["PageDown", "ArrowRight", "ArrowDown", " "];
const BACK = ["PageUp", "ArrowLeft", "ArrowUp"];

const remembered = () => JSON.parse(sessionStorage.getItem(MEMORY)) ?? {};
const remember = (state) => sessionStorage.setItem(MEMORY, JSON.stringify(state));

function activate(app) {
  let show = null;

  function notebookInFront() {
    const widget = app.shell.currentWidget;
    return widget?.content?.notebookConfig && widget.context.isReady ? widget : null;
  }

  function note(showing) {
    remember({ path: show.panel.context.path, place: show.place, showing });
  }

  function go(place) {
    document.body.classList.remove("rlkit-blank");
    show.go(place);
    note(true);
  }

  function start() {
    const panel = notebookInFront();
    if (show || !panel?.content.widgets.length) return;
    const { path, place } = remembered();
    show = new Show(panel, path === panel.context.path ? place : 0);
    note(true);
    window.rlkitShow = show; // for the tools that page through it
  }

  function stop() {
    if (!show) return;
    note(false);
    show.end();
    show = window.rlkitShow = null;
  }

  /** What a key does in the show, or nothing if it belongs to the editor or widget that has it. */
  function actionFor({ key, shiftKey, ctrlKey, metaKey, altKey, target }) {
    const inEditor = target.closest(".cm-editor, input, textarea");
    const inWidget = target.closest(".rlkit-panel, .jupyter-widgets");
    const command = (name) => () => app.commands.execute(name);
    if (key === "PageDown") return () => go(show.place + 1);
    if (key === "PageUp") return () => go(show.place - 1);
    if (key === "Escape") return inEditor || inWidget ? () => show.takeKeys() : stop;
    if (key === "Enter" && (shiftKey || ctrlKey || metaKey)) return command("notebook:run-cell");
    if (ctrlKey || metaKey) {
      const letter = key.toLowerCase();
      if (letter === "s") return command("docmanager:save");
      if (letter === "z" && inEditor) return command(shiftKey ? "editmenu:redo" : "editmenu:undo");
      if (letter === "c" && shiftKey) return command("notebook:interrupt-kernel");
    }
    if (inEditor || inWidget || ctrlKey || metaKey || altKey) return null;
    if (BACK.includes(key) || (key === " " && shiftKey)) return () => go(show.place - 1);
    if (FORWARD.includes(key)) return () => go(show.place + 1);
    if (key === "Home") return () => go(0);
    if (key === "End") return () => go(Infinity);
    if (key === "b" || key === ".") return () => document.body.classList.toggle("rlkit-blank");
    return null;
  }

  function onKey(event) {
    if (!show || event.target.closest(".jp-Dialog")) return;
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      event.stopImmediatePropagation();
      action();
    } else {
      const { dataset } = event.target;
      dataset.lmSuppressShortcuts = "true";
      setTimeout(() => delete dataset.lmSuppressShortcuts);
    }
  }

  window.addEventListener("keydown", onKey, { capture: true });
  app.commands.addCommand("rlkit:present", {
    label: "Present",
    caption: "Show this notebook as slides",
    execute: () => (show ? stop() : start()),
  });
  app.commands.commandExecuted.connect((_, { id }) => {
    if (id.includes("run-all") && !show) remember({}); // a new lecture starts on the first slide
  });
  app.shell.currentChanged?.connect(() => show && app.shell.currentWidget !== show.panel && stop());

  // After a reload, go on where the show was, as soon as its notebook is back.
  void app.restored.then(async () => {
    const { path, showing } = remembered();
    for (let tries = 0; showing && !show && tries < 100; tries++) {
      await new Promise((resolve) => setTimeout(resolve, 100));
      if (notebookInFront()?.context.path === path) start();
    }
  });

  const href = new URL("show.css", import.meta.url);
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
}

export default { id: "rlkit:presenting", autoStart: true, activate };
