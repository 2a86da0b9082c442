/* The ids of a bundle that was read or generated: a kind in the top four bits, and below them the
 * file's own number for the thing. So a point's id is its number. */
#ifndef HLM_PROBLEM_BUNDLE_IDS_H
#define HLM_PROBLEM_BUNDLE_IDS_H

#include "base/common.h"

typedef enum {
    HLM_ID_POINT,
    HLM_ID_POSE,       /* of a BAL or Bundler camera, or of a COLMAP image or frame */
    HLM_ID_INTRINSICS, /* of a camera */
    HLM_ID_SENSOR      /* the pose of a camera on its rig */
} hlm_id_kind;

enum { HLM_ID_NUMBER_BITS = 60 };

static inline uint64_t hlm_bundle_id(hlm_id_kind kind, uint64_t number) {
    return (uint64_t)kind << HLM_ID_NUMBER_BITS | number;
}

static inline bool hlm_id_is(uint64_t id, hlm_id_kind kind) {
    return id >> HLM_ID_NUMBER_BITS == (uint64_t)kind;
}

static inline uint64_t hlm_id_number(uint64_t id) {
    return id & (((uint64_t)1 << HLM_ID_NUMBER_BITS) - 1);
}

#endif
