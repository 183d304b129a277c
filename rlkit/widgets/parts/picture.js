// A picture that is replaced without flicker, and that reports clicks and keys to the kernel.
function render({ model, el }) {
  const image = document.createElement("img");
  el.classList.add("rlkit-picture");
  el.append(image);

  function update() {
    const old = image.src;
    image.src = URL.createObjectURL(new Blob([model.get("png")], { type: "image/png" }));
    image.alt = model.get("alt");
    image.width = model.get("width");
    URL.revokeObjectURL(old);
  }
  model.on("change:png change:alt", update);
  update();

  if (model.get("wanted_keys").length) {
    image.tabIndex = 0;
    image.dataset.lmSuppressShortcuts = "true";
    image.addEventListener("click", (event) => {
      const box = image.getBoundingClientRect();
      const zoom = image.naturalWidth / box.width;
      model.send({ x: (event.clientX - box.left) * zoom, y: (box.bottom - event.clientY) * zoom });
      image.focus();
    });
    image.addEventListener("keydown", (event) => {
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      const plain = !(event.ctrlKey || event.metaKey || event.altKey);
      if (plain && model.get("wanted_keys").includes(key)) {
        event.preventDefault();
        event.stopPropagation();
        model.send({ key });
      }
    });
  }
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
