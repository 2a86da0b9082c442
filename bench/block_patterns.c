#include "block_patterns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "math/random.h"

static void end_row(block_pattern *p) {
    p->starts[++p->rows] = p->blocks;
}

/* Neighbours differ in at most `reach` coordinates. */
static void make_cube(block_pattern *p, int32_t side, int32_t reach) {
    p->columns = side * side * side;
    for (int32_t node = 0; node < p->columns; node++, end_row(p)) {
        const int32_t i = node / side / side, j = node / side % side, k = node % side;
        for (int32_t u = i - (i > 0); u <= i + (i < side - 1); u++)
            for (int32_t v = j - (j > 0); v <= j + (j < side - 1); v++)
                for (int32_t w = k - (k > 0); w <= k + (k < side - 1); w++)
                    if ((u != i) + (v != j) + (w != k) <= reach)
                        p->indices[p->blocks++] = (u * side + v) * side + w;
    }
}

/* One column from each of `length` equal ranges. */
static void add_random_row(block_pattern *p, int32_t length, hlm_random *random) {
    const int32_t range = length > 0 ? p->columns / length : 0;
    for (int32_t i = 0; i < length; i++)
        p->indices[p->blocks++] = i * range + (int32_t)hlm_random_below(random, range);
    end_row(p);
}

static void make_skewed(block_pattern *p, int32_t blocks, hlm_random *random) {
    p->columns = blocks / 8 + 1;
    while (p->blocks < blocks && p->rows < blocks) {
        const double length = 3 * pow(hlm_random_uniform(random), -0.75) - 3;
        const double most = fmin(fmin(1e5, p->columns), blocks - p->blocks);
        add_random_row(p, (int32_t)fmin(length, most), random);
    }
}

bool make_block_pattern(const char *name, int32_t blocks, block_pattern *p) {
    hlm_random random = {1};
    *p = (block_pattern){.starts = calloc((size_t)blocks + 1, sizeof(int32_t)),
                         .indices = calloc((size_t)blocks + 1, sizeof(int32_t))};
    if (!p->starts || !p->indices) return false;
    if (strcmp(name, "grid") == 0) make_cube(p, (int32_t)cbrt(blocks / 7.0), 1);
    if (strcmp(name, "mesh") == 0) make_cube(p, (int32_t)cbrt(blocks / 27.0), 3);
    if (strcmp(name, "skewed") == 0) make_skewed(p, blocks, &random);
    if (strcmp(name, "jacobian") == 0)
        for (p->columns = 2000; p->rows < blocks;) add_random_row(p, 1, &random);
    return p->rows > 0;
}
