/* The true paths of the generated pose graphs, and where they close loops. */
#ifndef HLM_GENERATE_WORLDS_H
#define HLM_GENERATE_WORLDS_H

#include "base/arena.h"
#include "math/random.h"

/* The caller provides both arrays, with `closures` all HLM_NONE. */
typedef struct {
    int32_t count;
    double *poses;     /* SE(2) in Manhattan, and otherwise SE(3) */
    int32_t *closures; /* per pose, an earlier one that it sees, besides the one just before */
    hlm_random random;
    hlm_arena *scratch; /* which tells of any failure */
} hlm_world;

void hlm_lay_out_manhattan(hlm_world *world);
void hlm_lay_out_sphere(hlm_world *world);
void hlm_lay_out_grid(hlm_world *world);

#endif
