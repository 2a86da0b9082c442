// chi2 by iteration, the spread of the residuals, and time by stage.

const SERIES = [
  "#1f63c6",
  "#f08c00",
  "#1a9e77",
  "#d92b4b",
  "#8e44c9",
  "#22a7d0",
  "#9a6a3a",
  "#e377c2",
  "#7f9a1c",
  "#46536a",
  "#e0c000",
  "#a3adbd",
  "#000000",
];
const DASHES = [[], [6, 3], [2, 3], [8, 3, 2, 3]];
const CHART_HEIGHT = 270;

function linearTicks(low, high, count, leastStep = 0) {
  const step = Math.max(roundStep((2 * (high - low)) / count), leastStep),
    ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return ticks;
}

function linearAxis(title, high, count) {
  return { title, ticks: linearTicks(0, high, count, 1), share: (value) => value / high };
}

// `low` and `high` are powers of ten. A short axis has too few of those for its ticks.
function logAxis(title, low, high, count) {
  const ticks = [],
    stride = Math.ceil((high - low) / count);
  for (let power = Math.floor(low / stride) * stride; power <= high; power += stride)
    for (const factor of high - low < count / 2.5 ? [1, 2, 5] : [1])
      ticks.push(factor * 10 ** power);
  const share = (value) => (Math.log10(value) - low) / (high - low);
  const inside = ticks.filter((tick) => share(tick) > -1e-9 && share(tick) < 1 + 1e-9);
  return {
    title,
    share,
    ticks: inside.length >= 2 ? inside : linearTicks(10 ** low, 10 ** high, 4),
  };
}

const tickText = (value) =>
  value >= 1e6 && value === +value.toPrecision(1) ? exponential(value, 1) : rounded(value, 6);

// Draws the grid and its labels. Returns the inner box, and the places of values along x and y.
function drawAxes(painter, width, height, across, up) {
  const left = 26 + Math.ceil(Math.max(...up.ticks.map((tick) => textWidth(tickText(tick), 11))));
  const box = { x: left - 16, y: 22, width: width - left - 2, height: height - 60 };
  const x = (value) => box.x + box.width * across.share(value);
  const y = (value) => box.y + box.height * (1 - up.share(value));
  const bottom = box.y + box.height;
  for (const tick of up.ticks) {
    painter.line(box.x, y(tick), box.x + box.width, y(tick), { colour: COLOURS.grid });
    painter.text(tickText(tick), box.x - 6, y(tick), { anchor: "end", size: 11 });
  }
  for (const tick of across.ticks) {
    painter.line(x(tick), box.y, x(tick), bottom, { colour: COLOURS.grid });
    painter.text(tickText(tick), x(tick), bottom + 12, { anchor: "middle", size: 11 });
  }
  painter.line(box.x, bottom, box.x + box.width, bottom, { colour: COLOURS.before });
  painter.text(up.title, 0, 7);
  painter.text(across.title, box.x + box.width / 2, bottom + 29, { anchor: "middle" });
  return { box, x, y };
}

class CurvesPlot {
  // `points` are [run, unit, step, chi2].
  constructor(points) {
    this.unit = points[0][1];
    this.curves = [...groupBy(points, ([run]) => run)].map(([name, own], i) => ({
      name,
      colour: SERIES[i % SERIES.length],
      dashes: DASHES[Math.floor(i / SERIES.length) % DASHES.length],
      points: own.filter((point) => point[3] !== null).map(([, , step, chi2]) => ({ step, chi2 })),
    }));
    let low = Infinity,
      high = -Infinity;
    this.lastStep = 1;
    for (const [, , step, chi2] of points) {
      this.lastStep = Math.max(this.lastStep, step);
      if (chi2 > 0)
        ((low = Math.min(low, Math.log10(chi2))), (high = Math.max(high, Math.log10(chi2))));
    }
    this.chartHeight = CHART_HEIGHT * (this.curves.length > 12 ? 1.8 : 1);
    if (low > high) low = high = 0;
    const margin = Math.max(0.06 * (high - low), 0.01);
    Object.assign(this, { low: low - margin, high: high + margin });
  }

  legend(width) {
    return layOutLegend(
      this.curves[0].name === "chi2" && !this.curves[1] ? [] : this.curves,
      width,
    );
  }

  height(width) {
    return this.chartHeight + this.legend(width).height;
  }

  // A chi2 of 0 lies on the axis.
  draw(painter, width) {
    const { x, y } = drawAxes(
      painter,
      width,
      this.chartHeight,
      linearAxis(this.unit, this.lastStep, width / 70),
      logAxis("chi2, log scale", this.low, this.high, 7),
    );
    this.place = ({ step, chi2 }) => [x(step), y(Math.max(chi2, 10 ** this.low))];
    const others = this.curves.filter((curve) => curve !== this.picked).reverse();
    for (const curve of this.picked ? [...others, this.picked] : others) {
      const colour = this.picked && curve !== this.picked ? COLOURS.frame : curve.colour;
      const places = curve.points.map(this.place);
      painter.segments({ colour, dashes: curve.dashes, width: 1.8 }, (add) =>
        places.slice(1).forEach((place, i) => add(...places[i], ...place)),
      );
      painter.dots({ colour, size: 5 }, (put) =>
        places.slice(places.length > width / 12 ? -1 : 0).forEach((place) => put(...place)),
      );
    }
    this.drawnLegend = this.legend(width);
    this.drawnLegend.draw(painter, 0, this.chartHeight);
  }

  // Solvers that agree hide each other, so the legend picks a curve out.
  hover(x, y) {
    const last = this.picked;
    this.picked = this.drawnLegend.entryAt(x, y - this.chartHeight);
    return this.picked !== last;
  }

  tipAt(x, y) {
    let least = 20,
      text = null;
    for (const { name, points } of this.curves)
      for (const point of points) {
        const [px, py] = this.place(point),
          distance = Math.hypot(px - x, py - y);
        if (distance >= least) continue;
        least = distance;
        text = `${name}\n${this.unit} ${whole(point.step)}: ${rounded(point.chi2, 8)}`;
      }
    return text;
  }
}

class SpreadPlot {
  constructor({ before, after, lowestDecade, binsPerDecade }, noun) {
    Object.assign(this, { noun, binsPerDecade, lowestDecade });
    this.histograms = [
      { name: "before", counts: before },
      { name: "after", counts: after },
    ]
      .filter(({ counts }) => counts)
      .map((histogram) => ({ ...histogram, colour: COLOURS[histogram.name], isDot: true }));
    const used = after.map((count, bin) => count + (before?.[bin] ?? 0) > 0);
    this.firstBin = binsPerDecade * Math.floor(used.indexOf(true) / binsPerDecade);
    this.endBin = binsPerDecade * Math.ceil((used.lastIndexOf(true) + 1) / binsPerDecade);
    this.highest = Math.max(...after.slice(1), ...(before ?? []).slice(1), 1);
    this.hasShort = this.firstBin === 0 && used[0];
  }

  decadeOf(bin) {
    return this.lowestDecade + bin / this.binsPerDecade;
  }

  height() {
    return CHART_HEIGHT;
  }

  // Chained odometry fits exactly, so the first bin can dwarf the rest. It is cut off, with its count.
  draw(painter, width, height) {
    const top = 1.08 * this.highest;
    const across = logAxis(
      "weighted length of the residual, √chi2",
      this.decadeOf(this.firstBin),
      this.decadeOf(this.endBin),
      width / 65,
    );
    const { box, x, y } = drawAxes(
      painter,
      width,
      height,
      across,
      linearAxis(`${this.noun}s`, top, 5),
    );
    this.histograms.forEach(({ counts, colour }, i) => {
      for (let bin = this.firstBin; bin < this.endBin; bin++) {
        if (!counts[bin]) continue;
        const [left, right] = [bin, bin + 1].map((edge) => x(10 ** this.decadeOf(edge)));
        const length = Math.max(y(0) - y(Math.min(counts[bin], top)), 1.5);
        painter.rectangle(
          { x: left, y: y(0) - length, width: 0.88 * (right - left), height: length },
          colour,
          0.7,
        );
        if (counts[bin] > top)
          painter.text(whole(counts[bin]), right + 3, box.y + 7 + 13 * i, { colour, size: 11 });
      }
    });
    if (this.histograms.length > 1)
      layOutLegend(this.histograms, 200).draw(painter, width - 135, -2);
  }
}

// One run gets a bar for each stage. Several get a bar each, parted by stage.
class TimesPlot {
  // `times` are [run, stage, seconds].
  constructor(times) {
    const stages = [
      ...new Set(times.filter(([, , seconds]) => seconds > 0).map(([, stage]) => stage)),
    ];
    const runs = groupBy(times, ([run]) => run),
      isParted = runs.size > 1;
    const colourOf = (stage) => SERIES[isParted ? stages.indexOf(stage) % SERIES.length : 0];
    const bars = isParted
      ? runs
      : groupBy(
          times.filter(([, , seconds]) => seconds > 0),
          ([, stage]) => stage,
        );
    this.bars = [...bars].map(([name, own]) => ({
      name,
      seconds: own.reduce((sum, [, , seconds]) => sum + seconds, 0),
      parts: own
        .filter(([, , seconds]) => seconds > 0)
        .map(([, stage, seconds]) => ({ stage, seconds, colour: colourOf(stage) })),
    }));
    this.stages = isParted
      ? stages.map((name) => ({ name, colour: colourOf(name), isDot: true }))
      : [];
    this.pitch = isParted ? 20 : Math.min(34, CHART_HEIGHT / Math.max(this.bars.length, 1));
  }

  height(width) {
    return this.pitch * this.bars.length + 8 + layOutLegend(this.stages, width).height;
  }

  // Beside the slowest solver the others would vanish, so lengths then go by the logarithm.
  get isLogarithmic() {
    const totals = this.bars.map(({ seconds }) => seconds).filter(Boolean);
    return this.stages.length > 0 && Math.max(...totals) > 30 * Math.min(...totals);
  }

  draw(painter, width) {
    const totals = this.bars.map(({ seconds }) => seconds).filter(Boolean);
    const least = Math.min(...totals) / 3;
    const size = this.isLogarithmic ? (seconds) => Math.log(seconds / least) : (seconds) => seconds;
    const left = Math.min(
      10 + Math.max(0, ...this.bars.map(({ name }) => textWidth(name))),
      0.6 * width,
    );
    const scale = (width - left - 70) / size(Math.max(...totals));
    this.bars.forEach(({ name, seconds, parts }, i) => {
      const y = this.pitch * (i + 0.5),
        height = 0.66 * this.pitch;
      let x = left;
      for (const part of parts) {
        const length = (scale * size(seconds) * part.seconds) / seconds;
        painter.rectangle({ x, y: y - height / 2, width: length, height }, part.colour);
        x += length;
      }
      painter.text(name, left - 8, y, { anchor: "end", colour: COLOURS.ink });
      painter.text(parts.length ? duration(seconds) : "not run", x + 6, y);
    });
    layOutLegend(this.stages, width).draw(painter, 0, this.pitch * this.bars.length + 8);
  }

  tipAt(x, y) {
    return this.bars[Math.floor(y / this.pitch)]?.parts
      .map(({ stage, seconds }) => `${stage}: ${duration(seconds)}`)
      .join("\n");
  }
}
