/* Robust losses. Each turns a factor's chi2 into its cost, and weighs its information by the slope
 * of that, which makes the steps those of reweighted least squares. */
#ifndef HLM_MATH_LOSSES_H
#define HLM_MATH_LOSSES_H

#include "base/lane.h"
#include "base/loss.h"

typedef struct {
    double cost, weight;
} hlm_robust;

/* Which loss each factor of a batch has. All pointers are on the device that evaluates. */
typedef struct {
    const hlm_loss *table; /* NULL if no factor has a loss */
    const uint8_t *entry;  /* per factor; NULL if all have entry 0 */
    int32_t residual_size;
} hlm_batch_losses;

/* log(1 + exp(x)), without overflow. */
HLM_INLINE double hlm_softplus(double x) {
    return fmax(x, 0.0) + log1p(exp(-fabs(x)));
}

HLM_INLINE hlm_robust hlm_apply_loss(hlm_loss loss, double s) {
    const double d = loss.scale, d2 = d * d;
    hlm_robust r = {s, 1};
    if (!isfinite(s)) return r; /* a bounded loss must not hide it */
    switch (loss.kind) {
    case HLM_LOSS_HUBER:
        if (s > d2) r.cost = 2 * d * sqrt(s) - d2, r.weight = d / sqrt(s);
        break;
    case HLM_LOSS_CAUCHY: r.cost = d2 * log1p(s / d2), r.weight = d2 / (d2 + s); break;
    case HLM_LOSS_SOFT_L1:
        r.weight = 1 / sqrt(1 + s / d2), r.cost = 2 * s * r.weight / (1 + r.weight);
        break;
    case HLM_LOSS_ARCTAN: r.cost = d * atan(s / d), r.weight = d2 / (d2 + s * s); break;
    case HLM_LOSS_TOLERANT:
        r.cost = loss.width * (hlm_softplus((s - d) / loss.width) - hlm_softplus(-d / loss.width));
        r.weight = 1 / (1 + exp((d - s) / loss.width));
        break;
    case HLM_LOSS_TUKEY: {
        const double left = fmax(1 - s / d2, 0.0);
        r.cost = fmin(s, d2) * (1 + left + left * left) / 3, r.weight = left * left;
        break;
    }
    case HLM_LOSS_GEMAN_MCCLURE:
        r.cost = d * s / (d + s), r.weight = d2 / ((d + s) * (d + s));
        break;
    case HLM_LOSS_DCS:
        if (s > d) r.cost = d * (3 * s - d) / (d + s), r.weight = 4 * d2 / ((d + s) * (d + s));
        break;
    case HLM_LOSS_GNC:
        if (s > d) r.cost = d, r.weight = 0;
        break;
    default: break;
    }
    return r;
}

/* Unless told otherwise, gnc keeps the 99% of true factors that fit best, if their noise is as
 * their information says. These are the quantiles of the chi-squared distribution, for the
 * sizes that built-in residuals have: 1, 2, 3, 6 and 7. No other factor may have this loss. */
HLM_INLINE double hlm_gnc_threshold(hlm_loss loss, int32_t residual_size) {
    const int32_t n = residual_size;
    if (loss.scale > 0) return loss.scale;
    return n == 1 ? 6.635 : n == 2 ? 9.210 : n == 3 ? 11.345 : n == 6 ? 16.812 : 18.475;
}

HLM_INLINE hlm_loss hlm_loss_at(hlm_batch_losses losses, int64_t factor) {
    hlm_loss loss = losses.table[losses.entry ? losses.entry[factor] : 0];
    if (loss.kind == HLM_LOSS_GNC) loss.scale = hlm_gnc_threshold(loss, losses.residual_size);
    return loss;
}

HLM_INLINE hlm_robust hlm_factor_loss(hlm_batch_losses losses, int64_t factor, double chi2) {
    const hlm_robust plain = {chi2, 1};
    if (!losses.table) return plain;
    return hlm_apply_loss(hlm_loss_at(losses, factor), chi2);
}

/* Of some factors, or of all. */
typedef struct {
    double cost, chi2;
} hlm_score;

#endif
