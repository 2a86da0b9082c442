/* The cost of one iteration by each route, from the tracks and from a sample of the views. */
#include <stdlib.h>

#include "schur/plan.h"

enum { SAMPLED_VIEWS = 8 };

/* Seconds for one of each, on a processor core and on a large GPU. The costs of building tables are
 * spread over a typical solve's iterations. */
typedef struct {
    double pair, block, flop, column, product, call;
} prices;

static const prices PRICES[] = {[HLM_FOR_PANELS] = {5e-8, 2e-7, 3e-11, 0, 2.5e-8, 0},
                                [HLM_FOR_TILES] = {9e-10, 1e-8, 6e-14, 2.2e-7, 2.3e-10, 6e-5}};

/* How many views a view shares a point with, itself included. Negative if memory ran out. */
static double mean_degree(const hlm_views *views) {
    const int32_t samples = HLM_MIN(views->count, SAMPLED_VIEWS);
    int32_t *seen_by = calloc((size_t)views->count + 1, sizeof *seen_by);
    if (!seen_by) return -1;
    double total = 0;
    for (int32_t sample = 1; sample <= samples; sample++) {
        const int32_t view = (int32_t)((2 * sample - 1) * (int64_t)views->count / (2 * samples));
        const double enough = total + 0.9 * views->count; /* more would not change the choice */
        for (int32_t o = views->start[view]; o < views->start[view + 1] && total < enough; o++) {
            const int32_t point = views->point_of[o];
            if (point >= views->free_points) continue;
            for (int32_t i = views->track_start[point]; i < views->track_start[point + 1]; i++) {
                int32_t *mark = &seen_by[views->view_of[views->tracks[i]]];
                total += *mark != sample;
                *mark = sample;
            }
        }
    }
    free(seen_by);
    return fmax(total / HLM_MAX(samples, 1), 1);
}

static double count_pairs(const hlm_views *views) {
    double pairs = 0;
    for (int32_t p = 0; p < views->free_points; p++) {
        const double length = views->track_start[p + 1] - views->track_start[p];
        pairs += length * (length - 1) / 2;
    }
    return pairs;
}

/* Ranks price the whole bundle, so that they take the route that one process would. They have no
 * sparse route, whose pattern would be the union of theirs. */
hlm_status hlm_choose_route(const hlm_context *context, const hlm_views *views, int32_t order,
                            hlm_factor_style style, hlm_linear_solver *route) {
    double most[2] = {mean_degree(views), HLM_MAX(views->count, 1)};
    double sums[2] = {count_pairs(views), views->observation_count};
    if (most[0] < 0) return HLM_FAIL_MEMORY(context->error);
    HLM_TRY(hlm_combine(context->company, HLM_RANKS_MAX, most, 2, context->error));
    HLM_TRY(hlm_combine(context->company, HLM_RANKS_SUM, sums, 2, context->error));
    const prices price = PRICES[style];
    const double degree = most[0], count = most[1], pairs = sums[0], observations = sums[1],
                 n = order;
    /* A view's neighbours are about as wide as a separator, and `reach` of them span the scene.
     * That is also how far conjugate gradients have to carry a correction, a step at a time. */
    const double reach = count / degree, width = context->company ? n : fmin(n, 1.5 * n / reach);
    const double flops = fmin(n * n * n / 3, n * width * width);
    const double direct = price.pair * pairs + price.block * count * degree / 2 +
                          price.flop * flops + price.column * fmin(n, width * (1 + log2(reach)));
    const double products = fmin(9 * reach, 500);
    const double iterative = products * (price.product * observations + price.call);
    *route = iterative < direct                ? HLM_SOLVER_ITERATIVE_SCHUR
             : reach < 1.5 || context->company ? HLM_SOLVER_DENSE_SCHUR
                                               : HLM_SOLVER_SPARSE_SCHUR;
    return HLM_OK;
}
