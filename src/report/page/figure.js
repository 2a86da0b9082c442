// A card that holds one plot, with its buttons and gestures.
//
// A plot has height(width) and draw(painter, width, height). One that moves also has reset(),
// zoom(factor, x, y) and drag(dx, dy, isModified), where x and y may be absent. One with
// tipAt(x, y) gives the text for the pointer there, if there is any, and its hover(x, y) says
// whether that changes the picture.

class Figure {
  constructor(id, title, plot, { controls = [], notes = [] } = {}) {
    Object.assign(this, { id, plot });
    const button = (text, label, onclick) =>
      element("button", { title: label, ariaLabel: label, onclick }, text);
    const moves = !plot.zoom
      ? []
      : [
          button("+", "Zoom in", () => this.change(() => plot.zoom(2))),
          button("−", "Zoom out", () => this.change(() => plot.zoom(0.5))),
          button("↺", "Reset the view", () => this.change(() => plot.reset())),
        ];
    this.canvas = element("canvas", { role: "img", ariaLabel: title });
    this.tip = element("div", { className: "tip", hidden: true });
    const caption = element(
      "figcaption",
      {},
      element("h3", {}, title),
      ...controls,
      ...moves,
      button("SVG", "Save as SVG", () => this.save()),
    );
    this.node = element(
      "figure",
      { id, className: "card" },
      caption,
      this.canvas,
      this.tip,
      ...notes,
    );
    if (plot.zoom) this.listenForGestures();
    if (plot.tipAt) this.listenForHovering();
  }

  draw() {
    this.isStale = false;
    this.width = Math.max(this.canvas.clientWidth, 200);
    this.height = Math.round(this.plot.height(this.width));
    this.canvas.style.height = `${this.height}px`;
    this.plot.draw(
      new CanvasPainter(this.canvas, this.width, this.height),
      this.width,
      this.height,
    );
  }

  // However many changes come, a frame draws once.
  change(action = () => {}) {
    action();
    this.tip.hidden = true;
    if (!this.isStale) requestAnimationFrame(() => this.draw());
    this.isStale = true;
  }

  toSvg() {
    const painter = new SvgPainter(this.width, this.height);
    this.plot.draw(painter, this.width, this.height);
    return painter.toString();
  }

  save() {
    const href = URL.createObjectURL(new Blob([this.toSvg()], { type: "image/svg+xml" }));
    element("a", { href, download: `${this.id}.svg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  listenForGestures() {
    const { canvas, plot } = this;
    let last = null;
    canvas.className = "movable";
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.ondblclick = () => this.change(() => plot.reset());
    canvas.onpointerup = canvas.onpointercancel = () => (last = null);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    };
    canvas.onpointermove = (event) => {
      if (last?.pointerId !== event.pointerId) return;
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      this.change(() => plot.drag(dx, dy, event.shiftKey || event.buttons > 1));
      last = event;
    };
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
        this.change(() => plot.zoom(Math.exp(-pixels / 400), event.offsetX, event.offsetY));
      },
      { passive: false },
    );
  }

  listenForHovering() {
    const { canvas, tip } = this;
    const hover = (x, y) => this.plot.hover?.(x, y) && this.change();
    canvas.onmouseleave = () => {
      hover(-1, -1);
      tip.hidden = true;
    };
    canvas.onmousemove = ({ offsetX, offsetY, buttons }) => {
      hover(offsetX, offsetY);
      const text = buttons ? null : this.plot.tipAt(offsetX, offsetY);
      tip.hidden = !text;
      if (!text) return;
      tip.textContent = text;
      tip.style.left = "0"; // so that its width is its own
      tip.style.left = `${Math.max(0, Math.min(offsetX + 24, this.width - tip.offsetWidth))}px`;
      tip.style.top = `${canvas.offsetTop + offsetY + 16}px`;
    };
  }
}
