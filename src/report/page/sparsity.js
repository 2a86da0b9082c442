// A matrix's pattern. Its cells come as cells.c writes them.

// A flat list with the column, the first row and the end of each run of full cells.
function decodeRuns({ runs, side }) {
  const bytes = unpack(runs, Uint8Array),
    found = [];
  for (let at = 0, place = 0, isFull = false; at < bytes.length; isFull = !isFull) {
    let length = 0,
      shift = 0;
    do ((length |= (bytes[at] & 127) << shift), (shift += 7));
    while (bytes[at++] > 127);
    const end = place + length;
    while (isFull && place < end) {
      const column = Math.floor(place / side),
        stop = Math.min(end, (column + 1) * side);
      found.push(column, place - column * side, stop - column * side);
      place = stop;
    }
    place = end;
  }
  return found;
}

class SparsityPlot {
  constructor(matrix, colour) {
    Object.assign(this, { matrix, colour, runs: decodeRuns(matrix) });
    this.reset();
  }

  // The view is a square within the unit square, to which the matrix is stretched.
  reset() {
    Object.assign(this, { left: 0, top: 0, span: 1 });
  }

  moveTo(left, top) {
    [this.left, this.top] = [left, top].map((edge) => Math.min(Math.max(edge, 0), 1 - this.span));
  }

  zoom(factor, x = this.size / 2, y = this.size / 2) {
    const { rows, columns, cellHeight, cellWidth } = this.matrix,
      before = this.span;
    const least = 8 / Math.max(rows / cellHeight, columns / cellWidth);
    this.span = Math.min(Math.max(before / factor, least), 1);
    const shift = (before - this.span) / this.size;
    this.moveTo(this.left + x * shift, this.top + y * shift);
  }

  drag(dx, dy) {
    this.moveTo(this.left - (dx * this.span) / this.size, this.top - (dy * this.span) / this.size);
  }

  height(width) {
    return Math.min(width, 520) + 20;
  }

  // A pixel's shade grows with the share of it that full cells cover, and any share shows.
  shade(size) {
    const { runs, matrix } = this,
      cover = new Float32Array(size * size),
      pixels = size / this.span;
    const edge = (share, origin) =>
      Math.min(Math.max((Math.min(share, 1) - origin) * pixels, 0), size);
    const across = matrix.cellWidth / matrix.columns,
      down = matrix.cellHeight / matrix.rows;
    for (let i = 0; i < runs.length; i += 3) {
      const x0 = edge(runs[i] * across, this.left),
        x1 = edge((runs[i] + 1) * across, this.left);
      const y0 = edge(runs[i + 1] * down, this.top),
        y1 = edge(runs[i + 2] * down, this.top);
      for (let x = Math.floor(x0); x < x1; x++) {
        const width = Math.min(x + 1, x1) - Math.max(x, x0);
        for (let y = Math.floor(y0); y < y1; y++)
          cover[y * size + x] += width * (Math.min(y + 1, y1) - Math.max(y, y0));
      }
    }
    const levels = new Uint8Array(cover.length);
    for (let i = 0; i < cover.length; i++)
      if (cover[i] > 1e-6) levels[i] = Math.min(Math.ceil(SHADES * Math.sqrt(cover[i])), SHADES);
    return levels;
  }

  draw(painter, width, height) {
    const size = (this.size = height - 22),
      { rows, columns } = this.matrix;
    painter.raster({ x: 1, y: 1, width: size, height: size }, this.shade(size), this.colour);
    painter.frame({ x: 0.5, y: 0.5, width: size + 1, height: size + 1 });
    const range = (from, count) =>
      `${whole(Math.floor(from * count) + 1)}–${whole(Math.min(Math.ceil((from + this.span) * count), count))}`;
    const text =
      this.span < 1
        ? `${range(this.top, rows)} × ${range(this.left, columns)}`
        : `${whole(rows)} × ${whole(columns)}`;
    painter.text(text, size / 2, height - 8, { anchor: "middle", size: 11 });
  }
}
