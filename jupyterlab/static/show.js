// One notebook as slides. The cells stay where they are and stay live; classes say which to show.

const WIDTH = 1280; // slides are laid out this wide, and then scaled to the screen
const MARGIN = 16;
const SMALLEST = 0.55; // a slide that would have to shrink further scrolls
const LARGEST_ZOOM = 1.6;
const MOST_ENLARGED = 1.8; // on the screen. Pictures are drawn 1.5 times finer than their size.

/** Each step of the show: the cells of its slide, and how many of them are revealed. */
function stepsOf(cells) {
  const steps = [];
  for (const cell of cells) {
    const type = cell.model.getMetadata("slideshow")?.slide_type;
    const last = steps.at(-1);
    if (type === "skip" || type === "notes") continue;
    if (!last || type === "slide" || type === "subslide") {
      steps.push({ cells: [cell], revealed: 1 });
      continue;
    }
    last.cells.push(cell);
    if (type === "fragment") steps.push({ cells: last.cells, revealed: last.cells.length });
    else last.revealed = last.cells.length;
  }
  return steps;
}

export class Show {
  constructor(panel, place) {
    this.panel = panel;
    this.notebook = panel.content;
    this.config = this.notebook.notebookConfig;
    this.notebook.notebookConfig = { ...this.config, windowingMode: "none" };
    this.stage = this.notebook.viewportNode;
    this.counter = document.createElement("div");
    this.counter.className = "rlkit-counter";
    panel.node.append(this.counter);
    panel.addClass("rlkit-showing");
    document.body.classList.add("rlkit-show");
    this.watcher = new ResizeObserver(() => requestAnimationFrame(() => this.fit()));
    this.watcher.observe(this.stage);
    this.watcher.observe(document.body);
    this.onStatus = (_, status) => panel.toggleClass("rlkit-busy-kernel", status === "busy");
    panel.sessionContext.statusChanged.connect(this.onStatus);
    this.go(place);
  }

  get steps() {
    return stepsOf(this.notebook.widgets);
  }

  /** Whether the step is the last of its slide. */
  get isWhole() {
    return this.step.revealed === this.step.cells.length;
  }

  go(place) {
    const steps = this.steps;
    this.place = Math.max(0, Math.min(place, steps.length - 1));
    this.step = steps[this.place];
    const { cells, revealed } = this.step;
    for (const cell of this.notebook.widgets) {
      cell.toggleClass("rlkit-on-slide", cells.includes(cell));
      cell.toggleClass("rlkit-revealed", cells.slice(0, revealed).includes(cell));
      const description = cell.node.querySelector(".rlkit-alt")?.textContent ?? "";
      cell.toggleClass("rlkit-still", description.startsWith("Widget:"));
      if (cells.includes(cell) && cell.model.type === "markdown") cell.rendered = true;
    }
    const slides = [...new Set(steps.map((step) => step.cells))];
    this.counter.textContent = `${slides.indexOf(cells) + 1} / ${slides.length}`;
    // Shift+Enter runs the last code that has been revealed.
    const code = cells.slice(0, revealed).findLast((cell) => cell.model.type === "code");
    this.notebook.activeCellIndex = this.notebook.widgets.indexOf(code ?? cells[0]);
    this.takeKeys();
    this.fit();
    this.notebook.outerNode.scrollTop = 0;
  }

  takeKeys() {
    this.notebook.mode = "command";
    this.notebook.activeCell.node.focus({ preventScroll: true });
  }

  /** Scale the slide to the screen. Its later steps take their room from the start. */
  fit() {
    if (this.ended) return;
    const full = innerWidth / WIDTH;
    this.enlargePictures(innerHeight / full - 3 * MARGIN, full);
    const height = this.stage.offsetHeight + 2 * MARGIN;
    const scale = Math.max(SMALLEST * full, Math.min(full, innerHeight / height));
    this.panel.node.style.setProperty("--rlkit-scale", scale);
    this.panel.node.style.setProperty("--rlkit-left", `${(innerWidth - WIDTH * scale) / 2}px`);
    this.panel.node.style.setProperty("--rlkit-top", `${MARGIN * scale}px`);
    this.panel.toggleClass("rlkit-scrolls", height * scale > innerHeight + 1);
  }

  /** Give the slide's spare height to its pictures, as far as they stay sharp. */
  enlargePictures(room, scale) {
    const { style } = this.panel.node;
    style.setProperty("--rlkit-zoom", 1);
    const pictures = [...this.stage.querySelectorAll(".rlkit-on-slide img")];
    const taken = pictures.reduce((sum, picture) => sum + picture.offsetHeight, 0);
    const fitting = 1 + (room - this.stage.offsetHeight) / (taken || 1);
    const zoom = Math.min(fitting, LARGEST_ZOOM, MOST_ENLARGED / scale);
    style.setProperty("--rlkit-zoom", Math.max(1, zoom));
  }

  end() {
    this.ended = true;
    this.watcher.disconnect();
    this.counter.remove();
    document.body.classList.remove("rlkit-show", "rlkit-blank");
    if (this.panel.isDisposed) return;
    this.panel.sessionContext.statusChanged.disconnect(this.onStatus);
    this.panel.removeClass("rlkit-showing");
    this.notebook.notebookConfig = this.config;
    void this.notebook.scrollToItem(this.notebook.activeCellIndex);
  }
}
