/* What the factors leave open of one variable, or tell only weakly. */
#ifndef HLM_COVARIANCE_FINDING_H
#define HLM_COVARIANCE_FINDING_H

#include <helmert/covariance.h>

#include "covariance/posterior.h"

/* One of these serves for any variable in turn. */
typedef struct {
    int32_t variable, size;
    int32_t undetermined; /* directions */
    bool weak;
    double dilution;
    double *directions; /* orthonormal: the undetermined ones, or the weakest */
    bool *moved;        /* per component: whether an undetermined direction moves it */
    double *typical;    /* per row of H: the scale that dilutions are measured against */
    double *marginal, *units, *spare;
} hlm_finding;

/* False if memory ran out. */
bool hlm_finding_create(const hlm_posterior *posterior, hlm_arena *arena, hlm_finding *finding);

/* Turns the rows of a block, whose rows are the variable's, into the frame. With `transposed`, its
 * columns. */
void hlm_turn_block(const hlm_posterior *posterior, int32_t variable, hlm_frame frame,
                    int32_t other_size, bool transposed, double *block);

/* Finds the undetermined directions alone. */
void hlm_find_undetermined(const hlm_posterior *posterior, int32_t variable, hlm_frame frame,
                           hlm_finding *finding);

/* Finds the dilution and the weakest direction too. */
void hlm_judge(const hlm_posterior *posterior, int32_t variable, hlm_frame frame,
               hlm_finding *finding);

/* A quick test that most variables pass. Those that do are neither undetermined nor weak. */
bool hlm_is_clearly_sound(const hlm_posterior *posterior, int32_t variable,
                          const hlm_finding *finding);

/* In words, cut short where there is no room; empty if all is well. */
void hlm_word_finding(const hlm_posterior *posterior, const hlm_finding *finding, char *text,
                      size_t room);

#endif
