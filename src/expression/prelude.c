/* The functions on vectors and groups, in the formulas' own language. Here a parameter without a
 * shape takes no element of a group. */
#include "expression/reader.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
// clang-format off
const char *const HLM_PRELUDE[] = {
    /* Numbers, vectors and matrices. A comparison with NaN is false, and these pass NaN on. */
    "function abs(x) { return select(x < 0, -1, 1) * x }\n"
    "function min(a, b) { return select(a <= b, a, select(b < a, b, a + b)) }\n"
    "function max(a, b) { return select(a >= b, a, select(b > a, b, a + b)) }\n"
    "function wrap(angle) { return angle + 2 * pi * floor((pi - angle) / (2 * pi)) }\n"
    "function dot(a, b) { return sum(transpose([a]) @ [b]) }\n"
    "function norm(v) { s = sum(v * v); return select(s == 0, 0, sqrt(s)) }\n"
    "function skew(v: 3) { return [0, -v[2], v[1]; v[2], 0, -v[0]; -v[1], v[0], 0] }\n"
    "function cross(a: 3, b: 3) { return skew(a) @ b }\n"
    "function det(m: 2x2) { return m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0] }\n"
    "function det(m: 3x3) { return dot(m[0], cross(m[1], m[2])) }\n"
    "function inverse(m: 2x2) { return [m[1, 1], -m[0, 1]; -m[1, 0], m[0, 0]] * (1 / det(m)) }\n"
    "function inverse(m: 3x3) {\n"
    "    adjugate = transpose([cross(m[1], m[2]); cross(m[2], m[0]); cross(m[0], m[1])])\n"
    "    return adjugate * (1 / det(m))\n"
    "}\n",

    /* Of an angle's square, so that the derivatives are finite at 0. */
    "function _sinc(s) {\n"
    "    return select(s < 1e-4, 1 + s * (s * (1 / 120) - 1 / 6), sin(sqrt(s)) / sqrt(s))\n"
    "}\n"
    "function _cos(s) { return select(s < 1e-8, 1 - 0.5 * s, cos(sqrt(s))) }\n",

    /* In the plane. */
    "function times(a: so2, b: so2) { return so2(wrap(a[0] + b[0])) }\n"
    "function times(a: so2, p: 2) { return matrix(a) @ p }\n"
    "function matrix(a: so2) { return [cos(a[0]), -sin(a[0]); sin(a[0]), cos(a[0])] }\n"
    "function inverse(a: so2) { return so2(-a[0]) }\n"
    "function log(a: so2) { return wrap(a[0]) }\n"
    "function so2_exp(angle: 1) { return so2(wrap(angle)) }\n"
    "function position(a: se2) { return a[:2] }\n"
    "function rotation(a: se2) { return so2(a[2]) }\n"
    "function times(a: se2, p: 2) { return rotation(a) * p + a[:2] }\n"
    "function times(a: se2, b: se2) { return se2(a * b[:2], rotation(a) * rotation(b)) }\n"
    "function inverse(a: se2) { r = inverse(rotation(a)); return se2(-(r * a[:2]), r) }\n"
    "function se2_exp(v: 3) { h = 0.5 * v[2]; return se2(so2(h) * v[:2] * _sinc(h^2), wrap(v[2])) }\n"
    "function log(a: se2) { h = 0.5 * wrap(a[2]); return [so2(-h) * a[:2] / _sinc(h^2), 2 * h] }\n",

    /* Rotations in space. */
    "function _normalised(q: so3) { return so3(q[:] * (1 / sqrt(sum(q[:]^2)))) }\n"
    "function times(a: so3, b: so3) {\n"
    "    return so3(a[3] * b[:3] + b[3] * a[:3] + cross(a[:3], b[:3]), a[3] * b[3] - dot(a[:3], b[:3]))\n"
    "}\n"
    "function times(q: so3, p: 3) { t = cross(2 * q[:3], p); return p + q[3] * t + cross(q[:3], t) }\n"
    "function matrix(q: so3) { return transpose([q * [1, 0, 0]; q * [0, 1, 0]; q * [0, 0, 1]]) }\n"
    "function inverse(q: so3) { return so3(-q[:3], q[3]) }\n"
    "function so3_exp(w: 3) { s = 0.25 * dot(w, w); return so3(0.5 * _sinc(s) * w, _cos(s)) }\n"
    "function log(q: so3) {\n"
    "    s = dot(q[:3], q[:3]); w = abs(q[3])\n"
    "    angle_over_sine = select(s < 1e-8, (1 - s / (3 * w^2)) / w, atan2(sqrt(s), w) / sqrt(s))\n"
    "    return select(q[3] < 0, -2, 2) * angle_over_sine * q[:3]\n"
    "}\n",

    /* Poses and similarities in space. */
    "function position(a: se3) { return a[:3] }\n"
    "function rotation(a: se3) { return so3(a[3:]) }\n"
    "function _normalised(a: se3) { return se3(a[:3], _normalised(rotation(a))) }\n"
    "function times(a: se3, p: 3) { return rotation(a) * p + a[:3] }\n"
    "function times(a: se3, b: se3) { return se3(a * b[:3], rotation(a) * rotation(b)) }\n"
    "function inverse(a: se3) { r = inverse(rotation(a)); return se3(-(r * a[:3]), r) }\n"
    "function position(a: sim3) { return a[:3] }\n"
    "function rotation(a: sim3) { return so3(a[3:7]) }\n"
    "function scale(a: sim3) { return a[7] }\n"
    "function _normalised(a: sim3) { return sim3(a[:3], _normalised(rotation(a)), a[7]) }\n"
    "function times(a: sim3, p: 3) { return a[7] * (rotation(a) * p) + a[:3] }\n"
    "function times(a: sim3, b: sim3) { return sim3(a * b[:3], rotation(a) * rotation(b), a[7] * b[7]) }\n"
    "function inverse(a: sim3) {\n"
    "    r = inverse(rotation(a)); s = 1 / a[7]\n"
    "    return sim3(-s * (r * a[:3]), r, s)\n"
    "}\n",

    /* The integral of exp(t (skew(w) + g)) from 0 to 1, which takes a velocity to a position. */
    "function _travel(w: 3, g: 1) {\n"
    "    s = dot(w, w); d = g^2 + s; e = exp(g)\n"
    "    a = select(g^2 < 1e-6, 1 + g * (1 / 2 + g * (1 / 6 + g * (1 / 24 + g / 120))), expm1(g) / g)\n"
    "    b = select(d < 1e-4, 1 / 2 + g * (1 / 3 + g / 8 + (g^2 - s) / 30) - s / 24,\n"
    "               (1 + e * (g * _sinc(s) - _cos(s))) / d)\n"
    "    c = select(d < 1e-4, 1 / 6 + g * (1 / 8 + g / 20) - s / 120,\n"
    "               (a + e * (0.5 * g * _sinc(0.25 * s)^2 - _sinc(s))) / d)\n"
    "    return a * [1, 0, 0; 0, 1, 0; 0, 0, 1] + b * skew(w) + c * (skew(w) @ skew(w))\n"
    "}\n"
    "function se3_exp(v: 6) { return se3(_travel(v[3:], 0) @ v[:3], so3_exp(v[3:])) }\n"
    "function log(a: se3) {\n"
    "    w = log(rotation(a)); s = dot(w, w); once = cross(w, a[:3])\n"
    "    c = select(s < 1e-3, 1 / 12 + s * (1 / 720 + s * (1 / 30240)),\n"
    "               (1 - abs(a[6]) * sqrt(0.25 * s) / sqrt(dot(a[3:6], a[3:6]))) / s)\n"
    "    return [a[:3] - 0.5 * once + c * cross(w, once), w]\n"
    "}\n"
    "function sim3_exp(v: 7) { return sim3(_travel(v[:3], v[6]) @ v[3:6], so3_exp(v[:3]), exp(v[6])) }\n"
    "function log(a: sim3) {\n"
    "    w = log(rotation(a)); g = log(a[7])\n"
    "    return [w, inverse(_travel(w, g)) @ a[:3], g]\n"
    "}\n",

    NULL};
// clang-format on
// NOLINTEND(bugprone-suspicious-missing-comma)
