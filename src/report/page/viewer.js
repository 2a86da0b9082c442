// The scene before and after, side by side and in parallel projection. A gesture moves both.

const SIGMAS = 3;
const ELLIPSE_SPACING = 22; // pixels
const FRUSTUM = [
  [-1, -0.75, 1.5],
  [1, -0.75, 1.5],
  [1, 0.75, 1.5],
  [-1, 0.75, 1.5],
];

class ScenePlot {
  constructor(scene) {
    this.scene = scene;
    this.ground = scene.groundAxes();
    this.panels = [scene.before, scene.after].filter(Boolean).map((moment) => ({
      moment,
      xs: new Float64Array(scene.count),
      ys: new Float64Array(scene.count),
    }));
    const marks = (kind, name) => ({
      kind,
      name: `${name} (${whole(scene[kind].total)})`,
      isDot: scene.isBundle,
      isUsed: scene[kind].total,
    });
    this.layers = [
      { kind: "point", name: `${scene.pointNoun}s`, isDot: true, isUsed: scene.points },
      { kind: "edge", name: scene.plainName, isUsed: scene.plain.total },
      { kind: "ellipse", name: `${SIGMAS}σ ellipses`, isUsed: scene.ellipses },
      marks("rejected", "rejected"),
      marks("high", "high error"),
    ]
      .filter(({ isUsed }) => isUsed)
      .map((layer) => ({ ...layer, colour: COLOURS[layer.kind], isShown: true }));
    this.reset();
  }

  shows(kind) {
    return this.layers.some((layer) => layer.kind === kind && layer.isShown);
  }

  turnTo(azimuth, elevation) {
    this.azimuth = azimuth;
    this.elevation = Math.min(Math.max(elevation, -Math.PI / 2), Math.PI / 2);
    const mix = (a, b, angle) =>
      plus(
        a.map((value) => Math.cos(angle) * value),
        Math.sin(angle),
        b,
      );
    const [right, ahead, up] = this.ground;
    this.right = mix(right, ahead, azimuth);
    this.up = mix(up, mix(ahead, right, -azimuth), this.elevation);
  }

  // A panel has a centre, and the width and height that fit it at a magnification of 1. Panels share
  // those unless one picture would then be small.
  reset() {
    if (this.scene.dimension === 2) this.turnTo(0, Math.PI / 2);
    else this.turnTo(0.5, 0.6);
    const axes = [this.right, this.up, cross(this.right, this.up)];
    const own = this.panels.map(({ moment }) =>
      axes.map((axis) => this.scene.extent(moment, axis)),
    );
    const joint = axes.map((_, i) =>
      range(
        own.flatMap((extents) => extents[i]),
        0,
      ),
    );
    const lengths = (extents) => extents.map(([low, high]) => high - low);
    const size = (extents) => Math.max(...lengths(extents).slice(0, 2));
    const isShared = own.every((extents) => 1.5 * size(extents) >= size(joint));
    this.panels.forEach((panel, p) => {
      const extents = isShared ? joint : own[p];
      panel.centre = axes.reduce(
        (sum, axis, i) => plus(sum, (extents[i][0] + extents[i][1]) / 2, axis),
        [0, 0, 0],
      );
      panel.fit = size(extents) > 0 ? lengths(extents) : [1, 1];
    });
    Object.assign(this, { magnification: 1, chosen: null });
  }

  scaleOf({ box, fit }) {
    return this.magnification * Math.min((0.88 * box.width) / fit[0], (box.height - 68) / fit[1]);
  }

  pan(dx, dy) {
    for (const panel of this.panels) {
      const scale = this.scaleOf(panel);
      panel.centre = plus(plus(panel.centre, -dx / scale, this.right), dy / scale, this.up);
    }
  }

  panelAt(x, y) {
    return this.panels.find(
      ({ box }) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height,
    );
  }

  zoom(factor, x, y) {
    const box = this.panelAt(x, y)?.box;
    const [dx, dy] = box ? [x - box.x - box.width / 2, y - box.y - box.height / 2] : [0, 0];
    this.pan(-dx, -dy);
    this.magnification = Math.min(Math.max(this.magnification * factor, 1e-4), 1e6);
    this.pan(dx, dy);
  }

  drag(dx, dy, isModified) {
    if (this.scene.dimension === 2 || isModified) this.pan(dx, dy);
    else this.turnTo(this.azimuth - dx / 150, this.elevation + dy / 150);
  }

  // Brings an edge to the middle, and picks it out.
  choose(ends) {
    this.chosen = ends;
    const panel = this.panels.at(-1),
      [a, b] = ends.map((end) => this.scene.position(panel.moment, end));
    this.magnification = Math.min(
      (0.5 * Math.max(panel.fit[0], panel.fit[1])) / Math.hypot(...plus(a, -1, b)),
      8,
    );
    for (const each of this.panels)
      each.centre = plus(
        this.scene.position(each.moment, ends[0]),
        1,
        this.scene.position(each.moment, ends[1]),
      ).map((sum) => sum / 2);
  }

  legend(width) {
    const poses = { name: this.scene.isBundle ? "cameras" : "trajectory", colour: COLOURS.after };
    return layOutLegend([poses, ...this.layers.filter(({ isShown }) => isShown)], width);
  }

  height(width) {
    return Math.min(Math.max(0.46 * width, 300), 580);
  }

  draw(painter, width, height) {
    const legend = this.legend(width),
      GAP = 10,
      count = this.panels.length;
    const pitch = (width + GAP) / count;
    this.panels.forEach((panel, p) => {
      const box = (panel.box = {
        x: Math.round(p * pitch) + 0.5,
        y: 0.5,
        width: Math.floor(pitch) - GAP - 1,
        height: height - legend.height - 8,
      });
      this.project(panel);
      painter.within(box, () => this.drawPanel(painter, panel));
      painter.frame(box);
      this.drawScale(painter, panel);
      if (this.scene.dimension === 3) this.drawAxes(painter, box);
      const title = panel.moment.when === "before" ? "Before" : "After";
      if (count > 1)
        painter.text(title, box.x + 12, 18, { size: 14, weight: 600, colour: COLOURS.ink });
    });
    legend.draw(painter, 2, height - legend.height);
  }

  project(panel) {
    const { box, centre, xs, ys } = panel;
    const { positions } = panel.moment;
    const { dimension, count } = this.scene;
    const scale = this.scaleOf(panel);
    const [rx, ry, rz] = this.right.map((value) => scale * value),
      [ux, uy, uz] = this.up.map((value) => scale * value);
    const x0 = box.x + box.width / 2 - scale * dot(this.right, centre);
    const y0 = box.y + box.height / 2 + scale * dot(this.up, centre);
    for (let i = 0, at = 0; i < count; i++, at += dimension) {
      const x = positions[at],
        y = positions[at + 1],
        z = dimension === 3 ? positions[at + 2] : 0;
      xs[i] = x0 + rx * x + ry * y + rz * z;
      ys[i] = y0 - ux * x - uy * y - uz * z;
    }
  }

  // Errors are those of the estimate, so the picture before has no marks.
  drawPanel(painter, panel) {
    const { scene } = this,
      { xs, ys } = panel,
      isAfter = panel.moment === scene.after;
    const edges = (ends, style) =>
      painter.segments(style, (add) => {
        for (let i = 0; i < ends.length; i += 2)
          add(xs[ends[i]], ys[ends[i]], xs[ends[i + 1]], ys[ends[i + 1]]);
      });
    // A crowd of marks goes under the trajectory. An edge can be too short to see, and then gets a
    // dot, as an observation's point does.
    const marks = ["rejected", "high"].filter((kind) => this.shows(kind));
    const isCrowd = (kind) => scene[kind].ends.length > 600;
    const mark = (kind) => {
      const { ends } = scene[kind],
        colour = COLOURS[kind];
      const [width, opacity, size, shortest] = isCrowd(kind) ? [1, 0.4, 2.5, 1] : [1.5, 0.8, 5, 6];
      if (!scene.isBundle) edges(ends, { colour, width, opacity });
      painter.dots({ colour, size }, (put) => {
        for (let i = 0; i < ends.length; i += 2) {
          const a = ends[i],
            b = ends[i + 1];
          if (scene.isBundle || Math.hypot(xs[a] - xs[b], ys[a] - ys[b]) < shortest)
            put(xs[b], ys[b]);
        }
      });
    };
    const edgeOpacity = Math.min(
      Math.max((1500 * this.magnification) / scene.plain.total, 0.25),
      0.7,
    );
    if (this.shows("edge"))
      for (const kind of isAfter || scene.isBundle ? ["plain"] : ["plain", "high", "rejected"])
        edges(scene[kind].ends, { colour: COLOURS.edge, opacity: edgeOpacity });
    if (this.shows("point")) this.drawPoints(painter, panel);
    if (isAfter) marks.filter(isCrowd).forEach(mark);
    const colour = isAfter ? COLOURS.after : COLOURS.muted;
    if (!scene.isBundle) this.drawTrajectory(painter, panel, colour);
    if (isAfter && this.shows("ellipse")) this.drawEllipses(painter, panel);
    if (isAfter) marks.filter((kind) => !isCrowd(kind)).forEach(mark);
    if (scene.isBundle) this.drawCameras(painter, panel, colour);
    if (!this.chosen) return;
    edges(this.chosen, { colour: COLOURS.ink, width: 2 });
    painter.dots({ colour: COLOURS.ink, size: 8 }, (put) =>
      this.chosen.forEach((end) => put(xs[end], ys[end])),
    );
  }

  // A pixel gets one point at most.
  drawPoints(painter, { box, xs, ys }) {
    const size = Math.min(Math.max(150 * Math.sqrt(this.magnification / this.scene.points), 1), 3);
    const { width, height } = box,
      isTaken = new Uint8Array(width * height);
    for (const [colour, vertices] of this.scene.pointsByColour)
      painter.dots({ colour, size, opacity: 0.85 }, (put) => {
        for (const i of vertices) {
          const x = Math.floor(xs[i] - box.x),
            y = Math.floor(ys[i] - box.y);
          if (!(x >= 0 && x < width && y >= 0 && y < height) || isTaken[y * width + x]) continue;
          isTaken[y * width + x] = 1;
          put(xs[i], ys[i]);
        }
      });
  }

  // Poses get dots where they are few, and where no odometry meets them.
  drawTrajectory(painter, { xs, ys }, colour) {
    const { poses, isJoined } = this.scene,
      isSparse = poses < 150 * this.magnification;
    painter.segments({ colour, width: poses < 2000 ? 1.4 : 1 }, (add) => {
      for (let i = 1; i < poses; i++) if (isJoined[i]) add(xs[i - 1], ys[i - 1], xs[i], ys[i]);
    });
    painter.dots({ colour, size: isSparse ? 4 : 2 }, (put) => {
      for (let i = 0; i < poses; i++)
        if (isSparse || !(isJoined[i] || isJoined[i + 1])) put(xs[i], ys[i]);
    });
  }

  drawCameras(painter, { xs, ys, moment }, colour) {
    const { scene } = this,
      size = Math.min(Math.max(70 * Math.sqrt(this.magnification / scene.poses), 2.5), 10);
    painter.segments({ colour }, (add) => {
      for (let i = 0; i < scene.poses; i++) {
        const corners = FRUSTUM.map((corner) => scene.fromCamera(moment, i, corner)).map((ray) => [
          xs[i] + size * dot(this.right, ray),
          ys[i] - size * dot(this.up, ray),
        ]);
        corners.forEach((corner, c) => add(...corner, ...corners[(c + 1) % 4]));
        corners.forEach((corner) => add(xs[i], ys[i], ...corner));
      }
    });
  }

  // The outline of an ellipsoid is the ellipse of its projected covariance, and the Cholesky factor
  // of that maps a circle to it. A patch of the screen gets one.
  drawEllipses(painter, panel) {
    const { vertices, covariances } = this.scene.ellipses,
      { xs, ys } = panel;
    const radius = SIGMAS * this.scaleOf(panel),
      taken = new Set(),
      STEPS = 32;
    painter.segments({ colour: COLOURS.ellipse, opacity: 0.65 }, (add) =>
      vertices.forEach((vertex, e) => {
        const patch = [xs[vertex], ys[vertex]]
          .map((place) => Math.floor(place / ELLIPSE_SPACING))
          .join();
        if (taken.has(patch)) return;
        const form = (u, v) =>
          dot(
            u,
            [0, 3, 6].map((row) => dot(covariances.subarray(9 * e + row), v)),
          );
        const a = Math.sqrt(Math.max(form(this.right, this.right), 0)),
          b = a && form(this.up, this.right) / a;
        const c = Math.sqrt(Math.max(form(this.up, this.up) - b * b, 0));
        if (!(a + c > 0 && a + c < Infinity)) return;
        taken.add(patch);
        const at = (step, angle = (2 * Math.PI * step) / STEPS) => [
          xs[vertex] + radius * a * Math.cos(angle),
          ys[vertex] - radius * (b * Math.cos(angle) + c * Math.sin(angle)),
        ];
        for (let step = 0; step < STEPS; step++) add(...at(step), ...at(step + 1));
      }),
    );
  }

  drawScale(painter, panel) {
    const { box } = panel,
      scale = this.scaleOf(panel),
      length = roundStep((0.2 * box.width) / scale);
    const x = box.x + 12,
      y = box.y + box.height - 12;
    painter.line(x, y, x + length * scale, y, { colour: COLOURS.muted, width: 2 });
    painter.text(rounded(length), x + length * scale + 6, y, { size: 11 });
  }

  drawAxes(painter, box) {
    const x = box.x + box.width - 36,
      y = box.y + box.height - 34;
    [..."xyz"].forEach((name, i) => {
      painter.line(x, y, x + 18 * this.right[i], y - 18 * this.up[i], { colour: COLOURS.muted });
      painter.text(name, x + 25 * this.right[i], y - 25 * this.up[i], {
        anchor: "middle",
        size: 11,
      });
    });
  }

  // A pose wins over a point that is a little nearer.
  tipAt(x, y) {
    const panel = this.panelAt(x, y),
      { scene } = this;
    let least = 12,
      nearest = -1;
    for (let i = 0; panel && i < (this.shows("point") ? scene.count : scene.poses); i++) {
      const distance =
        Math.abs(panel.xs[i] - x) + Math.abs(panel.ys[i] - y) + (i < scene.poses ? 0 : 5);
      if (distance < least) ((least = distance), (nearest = i));
    }
    if (nearest < 0) return null;
    const offset = scene.position(panel.moment, nearest);
    return `${scene.label(nearest)}\n${scene.origin.map((value, k) => (value + offset[k]).toFixed(3)).join(", ")}`;
  }
}
