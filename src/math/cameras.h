/* Camera models: from a point in the camera's frame to a pixel, with derivatives.
 *
 * Every model divides by the depth, then may warp the radius by an arctangent (fisheyes and FOV),
 * then applies some of one polynomial's terms, the focal lengths and the principal point. */
#ifndef HLM_MATH_CAMERAS_H
#define HLM_MATH_CAMERAS_H

#include "math/lie.h"

enum { HLM_MAX_INTRINSICS = 12 };

/* Intrinsics are the focal lengths, then the principal point, then the distortion. */
typedef struct {
    int32_t size; /* 0 if there is no such model */
    int32_t focal_lengths, principal_point;
} hlm_camera_shape;

HLM_INLINE hlm_camera_shape hlm_make_camera_shape(int32_t focal, int32_t centre, int32_t rest) {
    const hlm_camera_shape shape = {focal + centre + rest, focal, centre};
    return shape;
}

HLM_INLINE hlm_camera_shape hlm_camera_shape_of(hlm_camera_model model) {
    switch (model) {
    case HLM_CAMERA_BAL: return hlm_make_camera_shape(1, 0, 2);
    case HLM_CAMERA_SIMPLE_PINHOLE: return hlm_make_camera_shape(1, 2, 0);
    case HLM_CAMERA_SIMPLE_RADIAL:
    case HLM_CAMERA_SIMPLE_RADIAL_FISHEYE: return hlm_make_camera_shape(1, 2, 1);
    case HLM_CAMERA_RADIAL:
    case HLM_CAMERA_RADIAL_FISHEYE: return hlm_make_camera_shape(1, 2, 2);
    case HLM_CAMERA_PINHOLE: return hlm_make_camera_shape(2, 2, 0);
    case HLM_CAMERA_FOV: return hlm_make_camera_shape(2, 2, 1);
    case HLM_CAMERA_OPENCV:
    case HLM_CAMERA_OPENCV_FISHEYE: return hlm_make_camera_shape(2, 2, 4);
    case HLM_CAMERA_FULL_OPENCV:
    case HLM_CAMERA_THIN_PRISM_FISHEYE: return hlm_make_camera_shape(2, 2, 8);
    default: return hlm_make_camera_shape(0, 0, 0);
    }
}

typedef struct {
    double pixel[2];
    double by_point[2][3];
    double by_intrinsics[2][HLM_MAX_INTRINSICS]; /* 0 beyond the model's own */
} hlm_projection;

/* Positive in front of the camera. */
HLM_INLINE double hlm_depth(hlm_camera_model model, const double point[3]) {
    return model == HLM_CAMERA_BAL ? -point[2] : point[2];
}

/* ---- The arctangent ---- */

/* A factor on a position in the image plane, as a function of its squared radius q. */
typedef struct {
    double factor, by_q, by_omega;
} hlm_warp;

/* atan(r) / r, which turns the radius into the angle from the axis. */
HLM_INLINE hlm_warp hlm_fisheye_warp(double q) {
    hlm_warp warp = {0, 0, 0};
    if (q < 1e-3) { /* the series is exact to rounding here, where the slope below cancels */
        warp.factor = 1 - q * (1.0 / 3 - q * (1.0 / 5 - q * (1.0 / 7 - q * (1.0 / 9))));
        warp.by_q = -1.0 / 3 + q * (2.0 / 5 - q * (3.0 / 7 - q * (4.0 / 9 - q * (5.0 / 11))));
    } else {
        const double radius = sqrt(q);
        warp.factor = atan(radius) / radius;
        warp.by_q = (1 / (1 + q) - warp.factor) / (2 * q);
    }
    return warp;
}

/* atan(r t) / (r omega) with t = 2 tan(omega / 2): a fisheye between two changes of scale. */
HLM_INLINE hlm_warp hlm_fov_warp(double omega, double q) {
    const double w2 = omega * omega;
    double gain = 1 + w2 * (1.0 / 12 + w2 * (1.0 / 120 + w2 * (17.0 / 20160))); /* t / omega */
    double gain_by_omega = omega * (1.0 / 6 + w2 * (1.0 / 30 + w2 * (17.0 / 3360)));
    if (w2 >= 1e-4) {
        double sine, cosine; /* tan would give every GPU thread a stack frame */
        hlm_sincos(omega / 2, &sine, &cosine);
        gain = 2 * sine / (cosine * omega);
        gain_by_omega = (1 + gain * gain * w2 / 4 - gain) / omega;
    }
    const double t = gain * omega, t2 = t * t;
    const hlm_warp inner = hlm_fisheye_warp(t2 * q);
    const hlm_warp warp = {gain * inner.factor, gain * inner.by_q * t2,
                           gain_by_omega * inner.factor + gain * inner.by_q * q * t * (2 + t2 / 2)};
    return warp;
}

/* ---- The polynomial ----
 *
 * `model` is a constant wherever these are inlined, so absent terms cost nothing and all indices
 * are constants. Coefficients come as k1 k2, p1 p2, the further k, and the prism's two. */

HLM_INLINE bool hlm_has_tangential_terms(hlm_camera_model model) {
    return model == HLM_CAMERA_OPENCV || hlm_camera_shape_of(model).size == HLM_MAX_INTRINSICS;
}

/* Where the intrinsics hold radial coefficient i, counted from 0. */
HLM_INLINE int hlm_radial_index(hlm_camera_model model, int i) {
    const hlm_camera_shape shape = hlm_camera_shape_of(model);
    const int skipped = i >= 2 && hlm_has_tangential_terms(model) ? 2 : 0;
    return shape.focal_lengths + shape.principal_point + i + skipped;
}

/* Of the numerator. FULL_OPENCV has as many again in its denominator. */
HLM_INLINE int hlm_radial_terms(hlm_camera_model model) {
    switch (model) {
    case HLM_CAMERA_OPENCV: return 2;
    case HLM_CAMERA_FULL_OPENCV: return 3;
    case HLM_CAMERA_THIN_PRISM_FISHEYE: return 4;
    default: return hlm_camera_shape_of(model).size - hlm_radial_index(model, 0);
    }
}

/* 1 + k q + k' q^2 + ..., over the radial coefficients from `first`. */
HLM_INLINE hlm_warp hlm_radial_series(hlm_camera_model model, const double *k, int first,
                                      double q) {
    const int terms = hlm_radial_terms(model);
    hlm_warp series = {1, 0, 0};
    double sum = 0;
    HLM_UNROLL
    for (int i = 3; i >= 0; i--) {
        if (i >= terms) continue;
        const double coefficient = k[hlm_radial_index(model, first + i)];
        sum = i == terms - 1 ? coefficient : sum * q + coefficient;
        series.by_q =
            i == terms - 1 ? terms * coefficient : series.by_q * q + (i + 1) * coefficient;
    }
    if (terms > 0) series.factor += sum * q;
    return series;
}

/* One coordinate r of the distorted position. */
typedef struct {
    double value, by_position[2];
} hlm_distorted;

HLM_INLINE hlm_distorted hlm_distort_radially(hlm_camera_model model, const double *k,
                                              const double p[2], int r, double *by_k) {
    const int terms = hlm_radial_terms(model);
    const double q = p[0] * p[0] + p[1] * p[1],
                 focal = k[hlm_camera_shape_of(model).focal_lengths == 2 ? r : 0];
    hlm_warp stretch = hlm_radial_series(model, k, 0, q);
    double power = focal * p[r];
    if (model == HLM_CAMERA_FULL_OPENCV) {
        const hlm_warp below = hlm_radial_series(model, k, terms, q);
        const double inverse = 1 / below.factor;
        stretch.factor *= inverse, power *= inverse;
        stretch.by_q = (stretch.by_q - stretch.factor * below.by_q) * inverse;
    }
    HLM_UNROLL
    for (int i = 0; i < 4; i++) {
        power *= q;
        if (i < terms) by_k[hlm_radial_index(model, i)] = power;
        if (i < terms && model == HLM_CAMERA_FULL_OPENCV)
            by_k[hlm_radial_index(model, terms + i)] = -stretch.factor * power;
    }
    const double bend = 2 * stretch.by_q * p[r];
    hlm_distorted d = {stretch.factor * p[r], {0, 0}};
    if (terms > 0) d.by_position[0] = bend * p[0], d.by_position[1] = bend * p[1];
    d.by_position[r] += stretch.factor;
    return d;
}

/* Adds the tangential terms and the thin prism's. Their models all have two focal lengths. */
HLM_INLINE void hlm_decentre(hlm_camera_model model, const double *k, const double p[2], int r,
                             hlm_distorted *d, double *by_k) {
    const int across = 6 + r, along = 7 - r, prism = 10 + r;
    const double own = p[r], other = p[1 - r], q = p[0] * p[0] + p[1] * p[1];
    const double by_across = 2 * own * other, by_along = q + 2 * own * own;
    d->value += k[across] * by_across + k[along] * by_along;
    d->by_position[r] += 2 * k[across] * other + 6 * k[along] * own;
    d->by_position[1 - r] += 2 * k[across] * own + 2 * k[along] * other;
    by_k[across] = k[r] * by_across, by_k[along] = k[r] * by_along;
    if (model != HLM_CAMERA_THIN_PRISM_FISHEYE) return;
    d->value += k[prism] * q;
    d->by_position[0] += 2 * k[prism] * p[0], d->by_position[1] += 2 * k[prism] * p[1];
    by_k[prism] = k[r] * q;
}

/* Leaves the derivatives by `p` in the first two columns of `by_point`. */
HLM_INLINE void hlm_into_pixels(hlm_camera_model model, const double *k, const double p[2],
                                hlm_projection *result) {
    const hlm_camera_shape shape = hlm_camera_shape_of(model);
    HLM_UNROLL
    for (int r = 0; r < 2; r++) {
        const int focal = shape.focal_lengths == 2 ? r : 0, centre = shape.focal_lengths + r;
        double *by_k = result->by_intrinsics[r];
        HLM_UNROLL
        for (int i = 0; i < HLM_MAX_INTRINSICS; i++) by_k[i] = 0;
        hlm_distorted d = hlm_distort_radially(model, k, p, r, by_k);
        if (hlm_has_tangential_terms(model)) hlm_decentre(model, k, p, r, &d, by_k);
        result->pixel[r] = k[focal] * d.value, by_k[focal] = d.value;
        if (shape.principal_point) result->pixel[r] += k[centre], by_k[centre] = 1;
        result->by_point[r][0] = k[focal] * d.by_position[0];
        result->by_point[r][1] = k[focal] * d.by_position[1];
    }
}

/* ---- Any model ---- */

HLM_INLINE bool hlm_is_warped(hlm_camera_model model) {
    return model == HLM_CAMERA_OPENCV_FISHEYE ||
           (model >= HLM_CAMERA_FOV && model <= HLM_CAMERA_THIN_PRISM_FISHEYE);
}

/* Turns `model` into a constant. Models that differ only in their warp share a case. */
HLM_INLINE void hlm_into_pixels_of_any(hlm_camera_model model, const double *k, const double p[2],
                                       hlm_projection *result) {
    switch (model) {
    case HLM_CAMERA_SIMPLE_PINHOLE: hlm_into_pixels(HLM_CAMERA_SIMPLE_PINHOLE, k, p, result); break;
    case HLM_CAMERA_PINHOLE:
    case HLM_CAMERA_FOV: hlm_into_pixels(HLM_CAMERA_PINHOLE, k, p, result); break;
    case HLM_CAMERA_SIMPLE_RADIAL:
    case HLM_CAMERA_SIMPLE_RADIAL_FISHEYE:
        hlm_into_pixels(HLM_CAMERA_SIMPLE_RADIAL, k, p, result);
        break;
    case HLM_CAMERA_RADIAL:
    case HLM_CAMERA_RADIAL_FISHEYE: hlm_into_pixels(HLM_CAMERA_RADIAL, k, p, result); break;
    case HLM_CAMERA_OPENCV: hlm_into_pixels(HLM_CAMERA_OPENCV, k, p, result); break;
    case HLM_CAMERA_OPENCV_FISHEYE: hlm_into_pixels(HLM_CAMERA_OPENCV_FISHEYE, k, p, result); break;
    case HLM_CAMERA_FULL_OPENCV: hlm_into_pixels(HLM_CAMERA_FULL_OPENCV, k, p, result); break;
    case HLM_CAMERA_THIN_PRISM_FISHEYE:
        hlm_into_pixels(HLM_CAMERA_THIN_PRISM_FISHEYE, k, p, result);
        break;
    default: hlm_into_pixels(HLM_CAMERA_BAL, k, p, result); break;
    }
}

/* A point behind the camera projects as its mirror image does, so that it keeps its residual.
 * Only the model's own intrinsics are read. */
HLM_INLINE void hlm_project(hlm_camera_model model, const double *intrinsics, const double point[3],
                            hlm_projection *result) {
    const double nearness = 1 / hlm_depth(model, point);
    const double p[2] = {point[0] * nearness, point[1] * nearness}, q = p[0] * p[0] + p[1] * p[1];
    hlm_warp warp = {1, 0, 0};
    if (hlm_is_warped(model))
        warp = model == HLM_CAMERA_FOV ? hlm_fov_warp(intrinsics[4], q) : hlm_fisheye_warp(q);
    const double warped[2] = {warp.factor * p[0], warp.factor * p[1]};
    hlm_into_pixels_of_any(model, intrinsics, warped, result);
    HLM_UNROLL
    for (int r = 0; r < 2; r++) {
        double *row = result->by_point[r];
        double outward = row[0] * p[0] + row[1] * p[1]; /* as p grows in proportion */
        if (hlm_is_warped(model)) {
            const double bend = 2 * warp.by_q * outward;
            if (model == HLM_CAMERA_FOV) result->by_intrinsics[r][4] = warp.by_omega * outward;
            row[0] = warp.factor * row[0] + bend * p[0];
            row[1] = warp.factor * row[1] + bend * p[1];
            outward = warp.factor * outward + bend * q;
        }
        row[0] *= nearness, row[1] *= nearness;
        row[2] = outward * (model == HLM_CAMERA_BAL ? nearness : -nearness);
    }
}

#endif
