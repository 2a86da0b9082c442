#include "generate/tracks.h"

/* Also gives the mean length. */
static double sum_weights(double exponent, int32_t longest, double *mean) {
    double sum = 0, moment = 0;
    for (int32_t length = 2; length <= longest; length++) {
        const double weight = pow(length, -exponent);
        sum += weight, moment += weight * length;
    }
    *mean = moment / sum;
    return sum;
}

void hlm_draw_track_lengths(int32_t count, int64_t total, int32_t longest, hlm_random *random,
                            int32_t *lengths) {
    double exponent = 0, sum = 0, mean = 0;
    for (int32_t halvings = 0; halvings < 40; halvings++) {
        sum = sum_weights(exponent, longest, &mean);
        if (halvings < 39) exponent += ldexp(mean * count > (double)total ? 16 : -16, -halvings);
    }
    /* Quantiles rather than draws, so that the long tail is there for every seed. */
    int32_t length = 2;
    double share = pow(2, -exponent) / sum;
    for (int32_t i = 0; i < count; i++) {
        while (length < longest && share * count < i + 0.5) share += pow(++length, -exponent) / sum;
        lengths[i] = length;
        total -= length;
    }
    hlm_random_shuffle(random, count, lengths);
    for (int32_t i = 0; total != 0; i = (i + 1) % count) {
        const int32_t change = total > 0 ? lengths[i] < longest : -(lengths[i] > 2);
        lengths[i] += change, total -= change;
    }
}
