/* A robust loss, as the options name it. math/losses.h has the formulas. */
#ifndef HLM_BASE_LOSS_H
#define HLM_BASE_LOSS_H

#include "base/common.h"

#define HLM_LOSS_NAMES "none|huber|cauchy|soft-l1|arctan|tolerant|tukey|geman-mcclure|dcs|gnc"
enum {
    HLM_LOSS_NONE,
    HLM_LOSS_HUBER,
    HLM_LOSS_CAUCHY,
    HLM_LOSS_SOFT_L1,
    HLM_LOSS_ARCTAN,
    HLM_LOSS_TOLERANT,
    HLM_LOSS_TUKEY,
    HLM_LOSS_GEMAN_MCCLURE,
    HLM_LOSS_DCS,
    HLM_LOSS_GNC
};

typedef struct {
    int32_t kind;
    double scale; /* for gnc, 0 unless given */
    double width; /* of the tolerant loss's bend */
} hlm_loss;

#endif
