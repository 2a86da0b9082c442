// The vertices and edges of a problem, and what can be measured of them. Poses come first.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) =>
  [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const plus = (a, factor, b) => a.map((value, i) => value + factor * b[i]);
const unit = (a) => a.map((value) => value / Math.hypot(...a));

// By the quaternion x y z w.
function rotate(quaternion, vector) {
  const twice = cross(quaternion, vector).map((value) => 2 * value);
  return plus(plus(vector, quaternion[3], twice), 1, cross(quaternion, twice));
}

// The values that leave `tail` of the finite ones below and above them.
function range(values, tail) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const cut = Math.floor(tail * sorted.length);
  return sorted.length ? [sorted[cut], sorted[sorted.length - 1 - cut]] : [0, 0];
}

class Scene {
  constructor(data) {
    Object.assign(this, data);
    this.count = data.poses + data.points;
    this.ids = unpack(data.ids, BigUint64Array);
    this.isJoined = unpack(data.isJoined, Uint8Array);
    this.names = groupBy(data.names, ([vertex]) => vertex);
    for (const kind of ["plain", "high", "rejected"])
      this[kind] = { ...data[kind], ends: unpack(data[kind].ends, Int32Array) };
    for (const when of ["before", "after"])
      this[when] = data[when] && {
        when,
        positions: unpack(data[when].positions, Float32Array),
        rotations: unpack(data[when].rotations, Float32Array),
      };
    this.ellipses = data.ellipses && {
      gauge: data.ellipses.gauge,
      vertices: unpack(data.ellipses.vertices, Int32Array),
      covariances: unpack(data.ellipses.covariances, Float32Array),
    };
    this.pointsByColour = this.groupPoints(data.colours && unpack(data.colours, Uint8Array));
    this.poseNoun = data.isBundle ? "camera" : "pose";
    this.pointNoun = data.isBundle ? "point" : "landmark";
    this.factorNoun = data.isBundle ? "observation" : "edge";
    this.plainName = data.points ? "other edges" : "loop closures";
  }

  // With four bits a channel, and darkened so that white points show.
  groupPoints(colours) {
    const digit = (level) => Math.round(level / 20).toString(16);
    const vertices = Array.from({ length: this.points }, (_, i) => this.poses + i);
    return groupBy(vertices, (vertex) => {
      const at = 3 * (vertex - this.poses);
      return colours
        ? `#${digit(colours[at])}${digit(colours[at + 1])}${digit(colours[at + 2])}`
        : COLOURS.point;
    });
  }

  position({ positions }, vertex) {
    const at = this.dimension * vertex;
    return [positions[at], positions[at + 1], this.dimension === 3 ? positions[at + 2] : 0];
  }

  // A vector in a camera's frame, with y down and z ahead, in the world's axes.
  fromCamera({ rotations }, vertex, [x, y, z]) {
    return rotate(rotations.subarray(4 * vertex, 4 * vertex + 4), [
      x,
      this.forward * y,
      this.forward * z,
    ]);
  }

  label(vertex) {
    const names = this.names
      .get(vertex)
      ?.map(([, name]) => name)
      .join(", ");
    return `${vertex < this.poses ? this.poseNoun : this.pointNoun} ${this.ids[vertex]}${names ? ` (${names})` : ""}`;
  }

  // The extent along a direction. Some of a bundle's points lie very far away, and are left out.
  extent(moment, direction) {
    const along = (first, end) => {
      const values = [],
        stride = Math.ceil((end - first) / 5000);
      for (let i = first; i < end; i += stride)
        values.push(dot(direction, this.position(moment, i)));
      return values;
    };
    const poses = range(along(0, this.poses), this.isBundle ? 0.01 : 0);
    if (!this.points) return poses;
    const points = range(along(this.poses, this.count), this.isBundle ? 0.04 : 0);
    return [Math.min(poses[0], points[0]), Math.max(poses[1], points[1])];
  }

  // Right, ahead and up. Cameras say where up is. In a graph it is z, unless the poses keep to a
  // plane of y, as those of a car's camera do.
  groundAxes() {
    let up = [0, 0, 1],
      ahead = [0, 1, 0];
    if (this.isBundle) {
      const mean = (vector) => {
        let sum = this.fromCamera(this.after, 0, vector).map((value) => 0.01 * value);
        for (let i = 0; i < this.poses; i++)
          sum = plus(sum, 1, this.fromCamera(this.after, i, vector));
        return unit(sum);
      };
      [up, ahead] = [mean([0, -1, 0]), mean([0, 0, 1])];
    } else if (this.dimension === 3) {
      const [y, z] = [ahead, up]
        .map((axis) => this.extent(this.after, axis))
        .map(([low, high]) => high - low);
      if (y < 0.2 * z)
        [up, ahead] = [
          [0, -1, 0],
          [0, 0, 1],
        ];
    }
    const right = unit(cross(ahead, up));
    return right.every(Number.isFinite)
      ? [right, cross(up, right), up]
      : [
          [1, 0, 0],
          [0, 1, 0],
          [0, 0, 1],
        ];
  }
}
