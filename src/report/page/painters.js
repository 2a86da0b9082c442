// Two painters with one interface, so that a plot is drawn by the same code on the screen and as
// SVG. Lengths are CSS pixels. A box is {x, y, width, height}.

const COLOURS = {
  ink: "#1c2430",
  muted: "#5b6778",
  grid: "#e6eaf0",
  frame: "#cfd6e1",
  before: "#7d8a9e",
  after: "#1f63c6",
  edge: "#4db39d",
  point: "#46536a",
  high: "#f08c00",
  rejected: "#d92b4b",
  ellipse: "#8e44c9",
};
const FONT = "system-ui, sans-serif";
const SHADES = 4; // of a raster, whose level 0 is blank
const shadeOpacity = (level) => 0.25 + (0.75 * level) / SHADES;

const ruler = document.createElement("canvas").getContext("2d");
function textWidth(text, size = 12) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

class Painter {
  visible = { x: -1e4, y: -1e4, width: 3e4, height: 3e4 };

  // Calls `trace` with a function that takes a segment. What cannot be seen is dropped, and a
  // segment that goes on from the last is not drawn until it has some length.
  traceSegments(trace, move, line) {
    const { x: left, y: top, width, height } = this.visible;
    const right = left + width,
      bottom = top + height;
    let penX, penY, endX, endY;
    trace((x0, y0, x1, y1) => {
      if (
        (x0 < left && x1 < left) ||
        (x0 > right && x1 > right) ||
        (y0 < top && y1 < top) ||
        (y0 > bottom && y1 > bottom) ||
        !Number.isFinite(x0 + y0 + x1 + y1)
      )
        return;
      const goesOn = x0 === endX && y0 === endY;
      ((endX = x1), (endY = y1));
      if (!goesOn) move(x0, y0);
      else if (Math.abs(x1 - penX) + Math.abs(y1 - penY) < 0.7) return;
      line((penX = x1), (penY = y1));
    });
  }

  traceDots(trace, size, put) {
    const { x: left, y: top, width, height } = this.visible;
    trace((x, y) => {
      if (x > left - size && x < left + width + size && y > top - size && y < top + height + size)
        put(x, y);
    });
  }

  line(x0, y0, x1, y1, style) {
    this.segments(style, (add) => add(x0, y0, x1, y1));
  }

  frame({ x, y, width, height }) {
    const corners = [
      [x, y],
      [x + width, y],
      [x + width, y + height],
      [x, y + height],
    ];
    this.segments({ colour: COLOURS.frame }, (add) =>
      corners.forEach((corner, i) => add(...corner, ...corners[(i + 1) % 4])),
    );
  }
}

class CanvasPainter extends Painter {
  constructor(canvas, width, height) {
    super();
    const ratio = window.devicePixelRatio;
    canvas.width = Math.round(width * ratio);
    canvas.height = Math.round(height * ratio);
    this.context = canvas.getContext("2d");
    this.context.scale(ratio, ratio);
  }

  within(box, draw) {
    const outer = this.visible,
      context = this.context;
    context.save();
    context.beginPath();
    context.rect(box.x, box.y, box.width, box.height);
    context.clip();
    this.visible = box;
    draw();
    this.visible = outer;
    context.restore();
  }

  // Browsers take far longer over one huge path than over its pieces.
  segments({ colour, width = 1, opacity = 1, dashes = [] }, trace) {
    const context = this.context;
    let count = 0;
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
    context.lineJoin = "round";
    context.setLineDash(dashes);
    context.beginPath();
    this.traceSegments(
      trace,
      (x, y) => context.moveTo(x, y),
      (x, y) => {
        context.lineTo(x, y);
        if (++count % 500) return;
        context.stroke();
        context.beginPath();
        context.moveTo(x, y);
      },
    );
    context.stroke();
  }

  dots({ colour, size, opacity = 1 }, trace) {
    const context = this.context;
    Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
    this.traceDots(trace, size, (x, y) => {
      if (size <= 3) return context.fillRect(x - size / 2, y - size / 2, size, size);
      context.beginPath();
      context.arc(x, y, size / 2, 0, 2 * Math.PI);
      context.fill();
    });
  }

  rectangle({ x, y, width, height }, colour, opacity = 1) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity });
    this.context.fillRect(x, y, width, height);
  }

  text(text, x, y, { anchor = "start", colour = COLOURS.muted, size = 12, weight = 400 } = {}) {
    Object.assign(this.context, {
      fillStyle: colour,
      globalAlpha: 1,
      font: `${weight} ${size}px ${FONT}`,
      textAlign: anchor === "middle" ? "center" : anchor,
    });
    this.context.fillText(text, x, y + 0.35 * size);
  }

  // `levels` has a shade for each pixel of the box, by rows.
  raster({ x, y, width, height }, levels, colour) {
    const image = new ImageData(width, height),
      pixels = new Uint32Array(image.data.buffer);
    const rgb = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)),
      palette = new Uint32Array(SHADES + 1);
    for (let level = 1; level <= SHADES; level++)
      new Uint8Array(palette.buffer).set([...rgb, 255 * shadeOpacity(level)], 4 * level);
    for (let i = 0; i < levels.length; i++) pixels[i] = palette[levels[i]];
    const sheet = element("canvas", { width, height });
    sheet.getContext("2d").putImageData(image, 0, 0);
    Object.assign(this.context, { globalAlpha: 1, imageSmoothingEnabled: false });
    this.context.drawImage(sheet, x, y);
  }
}

// Path data in tenths of a pixel, each point from the one before.
class PathText {
  text = "";
  x = 0;
  y = 0;

  add(command, x, y) {
    const [dx, dy] = [Math.round(10 * x) - this.x, Math.round(10 * y) - this.y];
    this.text += `${command}${dx / 10}${dy < 0 ? "" : " "}${dy / 10}`;
    ((this.x += dx), (this.y += dy));
  }
}

class SvgPainter extends Painter {
  constructor(width, height) {
    super();
    this.root = this.parent = this.add("svg", {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": FONT,
      "stroke-linejoin": "round",
    });
    this.rectangle({ x: 0, y: 0, width, height }, "#fff");
  }

  add(tag, attributes) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes))
      node.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
    this.parent?.append(node);
    return node;
  }

  toString() {
    return new XMLSerializer().serializeToString(this.root) + "\n";
  }

  // An inner svg element clips what it holds.
  within(box, draw) {
    const { parent, visible } = this;
    this.parent = this.add("svg", {
      ...box,
      viewBox: `${box.x} ${box.y} ${box.width} ${box.height}`,
    });
    this.visible = box;
    draw();
    Object.assign(this, { parent, visible });
  }

  stroke(path, colour, width, opacity, more) {
    if (path.text)
      this.add("path", {
        d: path.text,
        fill: "none",
        stroke: colour,
        "stroke-width": width,
        opacity,
        ...more,
      });
  }

  segments({ colour, width = 1, opacity = 1, dashes = [] }, trace) {
    const path = new PathText();
    this.traceSegments(
      trace,
      (x, y) => path.add("m", x, y),
      (x, y) => path.add("l", x, y),
    );
    this.stroke(
      path,
      colour,
      width,
      opacity,
      dashes.length ? { "stroke-dasharray": dashes.join(" ") } : {},
    );
  }

  dots({ colour, size, opacity = 1 }, trace) {
    const path = new PathText();
    this.traceDots(trace, size, (x, y) => {
      path.add("m", x, y);
      path.text += "h0";
    });
    this.stroke(path, colour, size, opacity, { "stroke-linecap": "round" });
  }

  rectangle(box, colour, opacity = 1) {
    this.add("rect", { ...box, fill: colour, opacity });
  }

  text(text, x, y, { anchor = "start", colour = COLOURS.muted, size = 12, weight = 400 } = {}) {
    const node = this.add("text", {
      x,
      y: y + 0.35 * size,
      fill: colour,
      "font-size": size,
      "font-weight": weight,
      "text-anchor": anchor,
    });
    node.textContent = text.replace(/[\0-\x1f\ufffe\uffff]/g, "\ufffd"); // which XML cannot hold
  }

  raster({ x, y, width, height }, levels, colour) {
    const paths = Array(SHADES + 1).fill("");
    for (let row = 0; row < height; row++)
      for (let from = 0, to = 0; from < width; from = to) {
        const level = levels[row * width + from];
        while (to < width && levels[row * width + to] === level) to++;
        if (level) paths[level] += `M${x + from} ${y + row}h${to - from}v1h${from - to}z`;
      }
    paths.forEach((d, level) => {
      if (d)
        this.add("path", {
          d,
          fill: colour,
          opacity: shadeOpacity(level),
          "shape-rendering": "crispEdges",
        });
    });
  }
}

// Lays entries of {name, colour} out in lines. Places are from their top left corner.
function layOutLegend(entries, width) {
  const LINE = 18,
    SWATCH = 20,
    GAP = 16;
  let x = 0,
    y = LINE / 2;
  const places = entries.map(({ name }) => {
    const length = SWATCH + textWidth(name);
    if (x > 0 && x + length > width) ((x = 0), (y += LINE));
    x += length + GAP;
    return [x - length - GAP, y];
  });
  const draw = (painter, left, top) =>
    entries.forEach(({ name, colour, dashes, isDot }, i) => {
      const [x, y] = [left + places[i][0], top + places[i][1]];
      if (isDot) painter.dots({ colour, size: 8 }, (put) => put(x + 9, y));
      else painter.line(x, y, x + SWATCH - 5, y, { colour, dashes, width: 2.5 });
      painter.text(name, x + SWATCH, y, { colour: COLOURS.ink });
    });
  const entryAt = (x, y) =>
    entries.findLast((_, i) => x >= places[i][0] && Math.abs(y - places[i][1]) <= LINE / 2);
  return { height: entries.length ? y + LINE / 2 : 0, draw, entryAt };
}
