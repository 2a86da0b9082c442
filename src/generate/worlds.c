#include "generate/worlds.h"

enum { BLOCK = 5 }; /* metres, and so steps, between crossings */

static const int32_t EAST_OF[4] = {1, 0, -1, 0}, NORTH_OF[4] = {0, 1, 0, -1};
static const double ANGLE_OF[4] = {0, HLM_PI / 2, HLM_PI, -HLM_PI / 2};

typedef struct {
    int32_t x, y, heading;
} walker;

/* Left, ahead or right, staying in town. */
static int32_t choose_street(const walker *at, int32_t width, hlm_random *random) {
    for (;;) {
        const int32_t heading = (at->heading + 3 + (int32_t)(hlm_random_bits(random) % 3)) % 4;
        const int32_t x = at->x + EAST_OF[heading], y = at->y + NORTH_OF[heading];
        if (x >= 0 && x <= width && y >= 0 && y <= width) return heading;
    }
}

/* A random walk in a square town with a metre of street for every two poses, so that at any size
 * half of the poses or more are revisits. Those are tied to the last visit, as long as that keeps
 * closures to one for every two poses. */
void hlm_lay_out_manhattan(hlm_world *world) {
    const double street_per_block = 2 * BLOCK - 1;
    const int32_t blocks = HLM_MAX(1, (int32_t)sqrt(world->count / 2.0 / street_per_block));
    const int32_t width = blocks * BLOCK, centre = blocks / 2 * BLOCK;
    int32_t *last_visit = HLM_NEW_UNSET(world->scratch, (int64_t)(width + 1) * (width + 1));
    if (!last_visit) return;
    walker at = {centre, centre, 0};
    int32_t closures = 0;
    for (int32_t i = 0; i < world->count; i++) {
        const double pose[3] = {at.x - centre, at.y - centre, ANGLE_OF[at.heading]};
        memcpy(world->poses + (int64_t)i * 3, pose, sizeof pose);
        int32_t *visit = &last_visit[(int64_t)at.y * (width + 1) + at.x];
        if (*visit != HLM_NONE && closures < i / 2) world->closures[i] = *visit, closures++;
        *visit = i;
        if (i % BLOCK == 0) at.heading = choose_street(&at, width, &world->random);
        at.x += EAST_OF[at.heading], at.y += NORTH_OF[at.heading];
    }
}

static int32_t side_of_square(int32_t count) {
    return HLM_MAX(2, (int32_t)ceil(sqrt(count)));
}

/* A spiral from pole to pole, with as many turns as poses in a turn, each pose tied to the one a
 * turn before. A pose's z axis points outwards. */
void hlm_lay_out_sphere(hlm_world *world) {
    const int32_t ring = side_of_square(world->count);
    const double up[3] = {0, 0, ring / (2 * HLM_PI)};
    for (int32_t i = 0; i < world->count; i++) {
        const double longitude = 2 * HLM_PI * (i % ring) / ring;
        const double from_pole = HLM_PI * (i + ring) / (world->count + 2.0 * ring);
        double spin[4] = {0}, tilt[4] = {0}, *pose = world->poses + (int64_t)i * 7;
        hlm_sincos(longitude / 2, &spin[2], &spin[3]);
        hlm_sincos(from_pole / 2, &tilt[1], &tilt[3]);
        hlm_quat_multiply(spin, tilt, pose + 3);
        hlm_quat_rotate(pose + 3, up, pose);
        if (i >= ring) world->closures[i] = i - ring;
    }
}

/* A lawnmower's path over a square, each pose tied to its neighbour in the previous row. */
void hlm_lay_out_grid(hlm_world *world) {
    const int32_t side = side_of_square(world->count);
    for (int32_t i = 0; i < world->count; i++) {
        const int32_t row = i / side, along = i % side, returning = row % 2;
        const double pose[7] = {
            returning ? side - 1 - along : along, row, 0, 0, 0, returning, 1 - returning};
        memcpy(world->poses + (int64_t)i * 7, pose, sizeof pose);
        /* For the first pose of a row, that neighbour is the pose just before. */
        if (row > 0 && along > 0) world->closures[i] = i - 2 * along - 1;
    }
}
