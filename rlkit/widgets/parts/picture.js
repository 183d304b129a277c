// A picture that is replaced without flicker. It also minds the keys of the panel around it, and
// tells the kernel of clicks, keys and the start of each gesture.

function isForJupyter(event) {
  const saves = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s";
  return saves || event.key === "Escape" || (event.shiftKey && event.key === "Enter");
}

// Sliders and menus have their own use for keys, and buttons for Enter.
function isForControl(event) {
  const { target, key } = event;
  if (target.matches("button")) return key === "Enter";
  return target.matches("select, input, [role=slider], .ui-slider-handle"); // the last in ipywidgets 7
}

function render({ model, el }) {
  const image = document.createElement("img");
  el.classList.add("rlkit-picture");
  el.append(image);

  function update() {
    const old = image.src;
    image.src = URL.createObjectURL(new Blob([model.get("png")], { type: "image/png" }));
    image.alt = model.get("alt");
    image.width = model.get("width");
    image.style.aspectRatio = model.get("pixels").join(" / "); // so that it keeps its size while it loads
    URL.revokeObjectURL(old);
  }
  model.on("change:png change:alt", update);
  update();

  if (model.get("wanted_keys").length) {
    image.tabIndex = 0;
    image.addEventListener("click", (event) => {
      const box = image.getBoundingClientRect();
      const zoom = model.get("pixels")[0] / box.width;
      model.send({ x: (event.clientX - box.left) * zoom, y: (box.bottom - event.clientY) * zoom });
      image.focus();
    });
  }

  // The panel may not be around the picture yet, so listen on the window. That is also ahead of
  // JupyterLab, which would take a key such as x or r as a command for the cell.
  const listening = new AbortController();
  function listen(type, handle) {
    function ifInPanel(event) {
      const panel = el.closest(".rlkit-panel");
      if (panel?.contains(event.target)) handle(event, panel);
    }
    window.addEventListener(type, ifInPanel, { capture: true, signal: listening.signal });
  }
  const announceGesture = () => model.send({ gesture: true, saw_stop: model.get("stopped") });

  listen("pointerdown", (event, panel) => {
    panel.tabIndex = -1; // a click anywhere in the panel puts the focus in it
    announceGesture();
  });

  listen("keydown", (event, panel) => {
    if (isForJupyter(event)) {
      if (event.key === "Escape") panel.closest(".jp-Cell")?.focus();
      return;
    }
    const { dataset } = event.target;
    if (!["Control", "Meta", "Shift"].includes(event.key)) dataset.lmSuppressShortcuts = "true";
    setTimeout(() => delete dataset.lmSuppressShortcuts);
    if (!event.repeat) announceGesture();
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const plain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (plain && !isForControl(event) && model.get("wanted_keys").includes(key)) {
      event.preventDefault();
      event.stopPropagation();
      model.send({ key });
    }
  });

  return () => {
    listening.abort();
    URL.revokeObjectURL(image.src);
  };
}

export default { render };
