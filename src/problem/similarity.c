#include "problem/similarity.h"

#include "math/lie.h"

hlm_correlation hlm_correlate(int64_t count, hlm_point_pair (*pair_at)(const void *, int64_t),
                              const void *context) {
    hlm_correlation sums = {0};
    double total = 0;
    for (int64_t p = 0; p < count; p++) total += pair_at(context, p).weight;
    for (int64_t p = 0; p < count; p++) {
        const hlm_point_pair pair = pair_at(context, p);
        for (int i = 0; i < 3; i++) {
            sums.from[i] += pair.weight / total * pair.from[i];
            sums.to[i] += pair.weight / total * pair.to[i];
        }
    }
    for (int64_t p = 0; p < count; p++) {
        const hlm_point_pair pair = pair_at(context, p);
        for (int i = 0; i < 3; i++) {
            const double from = pair.from[i] - sums.from[i];
            sums.spread += pair.weight * from * from;
            for (int j = 0; j < 3; j++)
                sums.products[i][j] += pair.weight * from * (pair.to[j] - sums.to[j]);
        }
    }
    return sums;
}

/* The eigenvector of the largest eigenvalue, as (x, y, z, w), by squaring the shifted matrix. */
static void leading_quaternion(double m[4][4], double q[4]) {
    double shift = 0;
    for (int i = 0; i < 16; i++) shift += fabs(m[i / 4][i % 4]);
    for (int i = 0; i < 4; i++) m[i][i] += shift > 0 ? shift : 1;
    for (int round = 0; round < 40; round++) {
        const double trace = m[0][0] + m[1][1] + m[2][2] + m[3][3];
        double square[4][4] = {{0}};
        for (int i = 0; i < 64; i++)
            square[i / 16][i / 4 % 4] += (m[i / 16][i % 4] / trace) * (m[i % 4][i / 4 % 4] / trace);
        memcpy(m, square, sizeof square);
    }
    int best = 3; /* where several turns are as good, the least */
    for (int i = 0; i < 3; i++)
        if (m[i][i] > 2 * m[best][best]) best = i;
    memcpy(q, m[best], sizeof m[best]);
    hlm_quat_normalise(q);
}

hlm_similarity hlm_fit_similarity(const hlm_correlation *sums, bool scales) {
    const double(*c)[3] = sums->products;
    hlm_similarity s = {.scale = 1};
    double m[4][4] = {{0}};
    m[3][3] = c[0][0] + c[1][1] + c[2][2];
    for (int i = 0; i < 3; i++) {
        s.from[i] = sums->from[i], s.to[i] = sums->to[i];
        m[3][i] = m[i][3] = c[(i + 1) % 3][(i + 2) % 3] - c[(i + 2) % 3][(i + 1) % 3];
        for (int j = 0; j < 3; j++) m[i][j] = c[i][j] + c[j][i] - (i == j ? m[3][3] : 0);
    }
    leading_quaternion(m, s.turn);
    double inverse[9], match = 0;
    hlm_quat_inverse_matrix(s.turn, inverse);
    for (int i = 0; i < 9; i++) match += inverse[i] * c[i / 3][i % 3];
    if (scales && match > 0 && isnormal(match / sums->spread)) s.scale = match / sums->spread;
    return s;
}

void hlm_move_point(const hlm_similarity *s, double point[3]) {
    double offset[3];
    for (int i = 0; i < 3; i++) offset[i] = s->scale * (point[i] - s->from[i]);
    hlm_quat_rotate(s->turn, offset, point);
    for (int i = 0; i < 3; i++) point[i] += s->to[i];
}

void hlm_move_pose(const hlm_similarity *s, double pose[7]) {
    double turned[4];
    hlm_move_point(s, pose);
    hlm_quat_multiply(s->turn, pose + 3, turned);
    memcpy(pose + 3, turned, sizeof turned);
}
