// A widget lives only as long as its kernel, and a saved one shows "Error displaying widget".
// So as a notebook is opened or saved, each of the course's widgets becomes its still picture.

const VIEW = "application/vnd.jupyter.widget-view+json";

function withStills(output) {
  const { [VIEW]: view, ...data } = output.data ?? {};
  const alt = output.metadata?.["image/png"]?.alt;
  if (view && alt) {
    const description = document.createElement("span");
    description.className = "rlkit-alt";
    description.style.cssText = "position:absolute;width:1px;height:1px;overflow:hidden";
    description.textContent = alt;
    const hidden = { "text/html": description.outerHTML };
    return [{ output_type: "display_data", data: hidden, metadata: {} }, { ...output, data }];
  }
  const isClosedBar = view && /^(settings|episodes): +0%/.test(data["text/plain"]);
  return isClosedBar ? [] : [output];
}

function cleaned(file) {
  if (file?.type !== "notebook" || !file.content?.cells) return file;
  const cells = file.content.cells.map((cell) =>
    cell.outputs ? { ...cell, outputs: cell.outputs.flatMap(withStills) } : cell,
  );
  return { ...file, content: { ...file.content, cells } };
}

export default {
  id: "rlkit:stills",
  autoStart: true,
  activate({ serviceManager: { contents } }) {
    const get = contents.get.bind(contents);
    const save = contents.save.bind(contents);
    contents.get = async (...details) => cleaned(await get(...details));
    contents.save = (path, file, ...details) => save(path, cleaned(file), ...details);
  },
};
