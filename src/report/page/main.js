// Builds the page from its data.

const figures = {};

function addFigure(id, ...rest) {
  figures[id] = new Figure(id, ...rest);
  return figures[id].node;
}

const row = (kind, ...cards) =>
  cards.some(Boolean) && element("div", { className: `row ${kind}` }, ...cards);

function headerOf(data, scene) {
  const { summary } = data;
  const card = (value, label) =>
    element("div", { className: "card" }, element("b", {}, value), element("span", {}, label));
  const facts = !summary
    ? data.facts
    : [
        [
          "device",
          `${summary.device} (${summary.deviceName}), ${counted(summary.threads, "thread")}`,
        ],
        [
          "method",
          `${summary.method}, ${summary.solver} in ${summary.precision}, init ${summary.init}`,
        ],
        ["gauge", summary.gauge],
        ...data.facts,
      ];
  const sizes = !scene.count ? [] : [counted(scene.allPoses, scene.poseNoun)];
  if (scene.points) sizes.push(counted(scene.allPoints, scene.pointNoun));
  return [
    element("div", { className: "brand" }, `HELMERT ${data.version}`),
    element("h1", {}, data.title ?? "Report"),
    row(
      "numbers",
      card(
        rounded(data.chi2, 7),
        "chi2Before" in data ? `chi2, from ${rounded(data.chi2Before)}` : "chi2",
      ),
      scene.rejected.total > 0 &&
        card(rounded(data.keptChi2, 7), `chi2 without the ${whole(scene.rejected.total)} rejected`),
      summary && card(summary.termination, `after ${counted(summary.iterations, "iteration")}`),
      summary && card(duration(summary.seconds), "to solve"),
      card(
        whole(data.variables),
        scene.points || !scene.count ? "variables" : `${scene.poseNoun}s`,
      ),
      card(whole(data.factors), scene.count ? `${scene.factorNoun}s` : "factors"),
    ),
    element(
      "dl",
      {},
      ...[...(scene.points ? [["variables", sizes.join(", ")]] : []), ...facts].map(
        ([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text)),
      ),
    ),
  ];
}

function thinningOf(scene) {
  const edges = (kind, noun, which = "") => [
    scene[kind].ends.length / 2,
    scene[kind].total,
    noun,
    which,
  ];
  const parts = [
    [scene.poses, scene.allPoses, `${scene.poseNoun}s`],
    [scene.points, scene.allPoints, `${scene.pointNoun}s`],
    edges("plain", scene.plainName),
    edges("high", `${scene.factorNoun}s with a high error`, "the worst "),
    edges("rejected", `rejected ${scene.factorNoun}s`, "the worst "),
    [scene.ellipses?.vertices.length, scene.count, "ellipses"],
  ]
    .filter(([shown, all]) => shown < all)
    .map(([shown, all, noun, which = ""]) => `${which}${whole(shown)} of ${whole(all)} ${noun}`);
  if (scene.lacksNames) parts.push("the names of only some images");
  return (
    parts.length > 0 &&
    element(
      "p",
      { className: "note thinned" },
      `Thinned to keep the page small: it has ${parts.join("; ")}.`,
    )
  );
}

function sceneOf(scene) {
  const plot = new ScenePlot(scene);
  const controls = plot.layers.map((layer) => {
    const onchange = ({ target }) => figures.scene.change(() => (layer.isShown = target.checked));
    return element(
      "label",
      {},
      element("input", { type: "checkbox", checked: true, onchange }),
      layer.name.replace(/ \(.*/, ""),
    );
  });
  const hints = [
    scene.dimension === 2
      ? "Drag to pan, and scroll to zoom."
      : "Drag to turn, shift-drag to pan, and scroll to zoom.",
    scene.high.total > 0 &&
      "An error is high if noise that matches its information exceeds it about once in 1,000.",
    scene.ellipses &&
      `Ellipses are left out where they would crowd or are infinite. Their gauge: ${scene.ellipses.gauge}.`,
  ];
  return addFigure("scene", scene.isBundle ? "Cameras and points" : "Trajectory", plot, {
    controls,
    notes: [thinningOf(scene), note(hints.filter(Boolean).join(" "))],
  });
}

function edgeTableOf(id, title, { listed }, scene) {
  if (!listed.length) return null;
  const hasLines = listed.some(({ line }) => line);
  const cells = (tag, line, ...rest) =>
    element(
      "tr",
      {},
      ...(hasLines ? [line, ...rest] : rest).map((content) => element(tag, {}, content)),
    );
  const rows = listed.map(({ line, ids, ends, chi2 }) => {
    const onclick = () => {
      figures.scene.change(() => figures.scene.plot.choose(ends));
      figures.scene.node.scrollIntoView({ behavior: "smooth", block: "center" });
    };
    const names = ends.length ? [...new Set(ends)].map((end) => scene.label(end)) : ids;
    return cells(
      "td",
      line && String(line),
      names.join(" – "),
      rounded(chi2),
      ends.length > 0 && element("button", { onclick }, "Show"),
    );
  });
  return element(
    "div",
    { id, className: "card" },
    element("h3", {}, title),
    element("table", {}, cells("th", "line", "variables", "chi2", ""), ...rows),
  );
}

function chartsOf(data, scene) {
  const noun = scene.count ? scene.factorNoun : "factor";
  const curves = data.curves.length > 0 && new CurvesPlot(data.curves);
  const times = data.times.length > 0 && new TimesPlot(data.times);
  const spread = data.factors > 0 && new SpreadPlot(data.spread, noun);
  const cards = [
    curves &&
      addFigure("chi2", `chi2 by ${curves.unit}`, curves, {
        notes: [
          data.summary &&
            data.summary.init !== "file" &&
            note(`It begins at the ${data.summary.init} start.`),
          curves.curves.length > 2 && note("Point at a name to pick its curve out."),
        ],
      }),
    times &&
      addFigure("times", "Time by stage", times, {
        notes: [
          times.isLogarithmic &&
            note("A bar's length is on a log scale. Its parts are shares of its time."),
        ],
      }),
    spread &&
      addFigure("residuals", "Spread of the residuals", spread, {
        notes: [spread.hasShort && note("The first bar also has all that are shorter.")],
      }),
  ];
  const tables = [
    edgeTableOf("worst", `The ${noun}s that fit worst`, scene.worst, scene),
    edgeTableOf("rejected", `The worst of the rejected ${noun}s`, scene.rejected, scene),
  ];
  const rows = !curves
    ? [row("halves", ...cards, ...tables)]
    : !tables[1]
      ? [row("halves", cards[0], cards[1]), row("halves", cards[2], ...tables)]
      : [row("thirds", ...cards), row("halves", ...tables)];
  return rows.some(Boolean)
    ? [element("h2", {}, curves ? "Progress and fit" : "Fit"), ...rows]
    : [];
}

function sparsityOf({ jacobian, normal, unordered, ordered }) {
  const triangle = (normal.nonzeros + normal.rows) / 2;
  const card = (id, title, matrix, colour) => {
    const { nonzeros, flops, cellHeight, cellWidth } = matrix;
    return addFigure(id, title, new SparsityPlot(matrix, colour), {
      notes: [
        element("div", {}, element("b", {}, whole(nonzeros)), " non-zeros"),
        matrix.ordering &&
          note(
            `Order: ${matrix.ordering}. Fill ${rounded(nonzeros / triangle, 3)}×, ${exponential(flops, 2)} flops.`,
          ),
        cellHeight * cellWidth > 1 &&
          note(`In cells of ${whole(cellHeight)} × ${whole(cellWidth)} entries.`),
      ],
    });
  };
  return [
    element("h2", {}, "Sparsity"),
    note(
      "L is the sparse Cholesky factor of the normal matrix, and its fill is its size over that of " +
        "the matrix's lower triangle. Scroll to zoom, and drag to pan.",
    ),
    row(
      "quarters",
      card("jacobian", "Jacobian", jacobian, COLOURS.point),
      card("normal", "Normal matrix", normal, COLOURS.point),
      card("unordered", "L, unordered", unordered, COLOURS.before),
      card("ordered", "L, ordered", ordered, COLOURS.after),
    ),
  ];
}

addEventListener("DOMContentLoaded", () => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const scene = new Scene(data.scene);
  if (data.title) document.title = `${data.title} – Helmert`;
  const parts = [
    ...headerOf(data, scene),
    element("h2", {}, "Estimate"),
    scene.count ? sceneOf(scene) : note("This problem has no poses with positions to draw."),
    ...chartsOf(data, scene),
    ...(data.sparsity ? sparsityOf(data.sparsity) : []),
  ];
  document.querySelector("main").replaceChildren(...parts.filter(Boolean));
  for (const figure of Object.values(figures)) figure.draw();
  addEventListener("resize", () => Object.values(figures).forEach((figure) => figure.change()));
});
