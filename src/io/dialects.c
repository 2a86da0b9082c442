#include "io/dialects.h"

#include "problem/information.h"

enum { MOST_ORDER = 6 };
typedef double square[MOST_ORDER][MOST_ORDER];

/* Where TORO's xx xy yy tt xt yt lie in g2o's triangle. */
static const int32_t TORO_ORDER[6] = {0, 1, 3, 5, 2, 4};

/* Below this cosine of the pitch, turning the information would lose ten of its digits. */
static const double LEAST_COSINE = 1e-5;

static hlm_dialect reading_of(const hlm_g2o_record *record, hlm_dialect dialect) {
    if (record->origin == HLM_FROM_ISAM) return HLM_DIALECT_ISAM;
    return dialect == HLM_DIALECT_G2O && record->value_count == 7 ? HLM_DIALECT_TORO : dialect;
}

/* The rotation is Rz(yaw) Ry(pitch) Rx(roll). */
static void quaternion_of_angles(const double angles[3], double q[4]) {
    const double roll[4] = {sin(angles[0] / 2), 0, 0, cos(angles[0] / 2)};
    const double pitch[4] = {0, sin(angles[1] / 2), 0, cos(angles[1] / 2)};
    const double yaw[4] = {0, 0, sin(angles[2] / 2), cos(angles[2] / 2)};
    double tilt[4];
    hlm_quat_multiply(pitch, roll, tilt);
    hlm_quat_multiply(yaw, tilt, q);
}

/* By the sum and difference of roll and yaw, which stay accurate at any pitch. */
static void angles_of_quaternion(const double q[4], double angles[3]) {
    const double x = q[0], y = q[1], z = q[2], w = q[3];
    const double half_sum = atan2(x + z, w - y), half_difference = atan2(x - z, w + y);
    angles[0] = hlm_wrap_angle(half_sum + half_difference);
    angles[1] = 2 * atan2(hypot(x - z, w + y), hypot(x + z, w - y)) - M_PI / 2;
    angles[2] = hlm_wrap_angle(half_sum - half_difference);
}

static void set_block(square matrix, int32_t at, double factor, const double block[9]) {
    for (int32_t i = 0; i < 9; i++) matrix[at + i / 3][at + i % 3] = factor * block[i];
}

static void transpose(double m[9]) {
    const double copy[9] = {m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]};
    memcpy(m, copy, sizeof copy);
}

/* The derivative of the dialect's error by g2o's, or its inverse. `values` are the line's. */
static bool error_map(int32_t order, hlm_dialect dialect, const double *values, bool inverse,
                      square map) {
    memset(map, 0, sizeof(square));
    const double planar[3] = {0, 0, order == 3 && dialect != HLM_DIALECT_G2O ? values[2] : 0};
    double q[4], turn[9];
    quaternion_of_angles(order == 6 ? values + 3 : planar, q);
    hlm_quat_inverse_matrix(q, turn);
    if (!inverse) transpose(turn);
    set_block(map, 0, 1, turn);
    if (order < 6) return true;

    /* g2o's error of a rotation is half its angle. */
    const double factor = inverse ? 0.5 : 2;
    if (dialect == HLM_DIALECT_TORO) return set_block(map, 3, factor, turn), true;
    const double sr = sin(values[3]), cr = cos(values[3]), sp = sin(values[4]), cp = cos(values[4]);
    const double to_body[9] = {1, 0, -sp, 0, cr, sr * cp, 0, -sr, cr * cp};
    const double to_angles[9] = {1, sr * sp / cp, cr * sp / cp, 0, cr, -sr, 0, sr / cp, cr / cp};
    set_block(map, 3, factor, inverse ? to_body : to_angles);
    return fabs(cp) >= LEAST_COSINE;
}

/* W becomes M^T W M. */
static void turn_information(int32_t n, square map, double *information) {
    square weighed = {{0}};
    for (int32_t r = 0; r < n; r++)
        for (int32_t k = 0; k < n; k++)
            for (int32_t c = 0; c < n; c++)
                weighed[r][c] += information[hlm_information_index(n, r, k)] * map[k][c];
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++) {
            double sum = 0;
            for (int32_t k = 0; k < n; k++) sum += map[k][r] * weighed[k][c];
            *information++ = sum;
        }
}

static void read_information(int32_t n, hlm_dialect dialect, const double *numbers,
                             double *information) {
    memcpy(information, numbers, (size_t)HLM_TRIANGLE(n) * sizeof *numbers);
    if (dialect == HLM_DIALECT_TORO && n == 3)
        for (int32_t i = 0; i < 6; i++) information[TORO_ORDER[i]] = numbers[i];
    for (int32_t r = 0; dialect == HLM_DIALECT_ISAM && r < n; r++)
        for (int32_t c = r; c < n; c++) {
            double sum = 0;
            for (int32_t k = 0; k <= r; k++)
                sum += numbers[hlm_information_index(n, k, r)] *
                       numbers[hlm_information_index(n, k, c)];
            *information++ = sum;
        }
}

static void write_information(int32_t n, hlm_dialect dialect, const double *information,
                              double *numbers) {
    memcpy(numbers, information, (size_t)HLM_TRIANGLE(n) * sizeof *numbers);
    if (dialect == HLM_DIALECT_TORO && n == 3)
        for (int32_t i = 0; i < 6; i++) numbers[i] = information[TORO_ORDER[i]];
    if (dialect == HLM_DIALECT_ISAM) hlm_information_root(n, information, numbers);
}

bool hlm_from_dialect(const hlm_g2o_record *record, hlm_dialect dialect, double *numbers) {
    const int32_t n = hlm_older_value_count(record);
    if (record->role == HLM_G2O_EDGE) {
        dialect = reading_of(record, dialect);
        double information[HLM_TRIANGLE(MOST_ORDER)];
        square map;
        read_information(n, dialect, numbers + n, information);
        if (!error_map(n, dialect, numbers, false, map)) return false;
        turn_information(n, map, information);
        memcpy(numbers + record->value_count, information,
               (size_t)record->information_count * sizeof *numbers);
    }
    if (n == 6) quaternion_of_angles((double[]){numbers[3], numbers[4], numbers[5]}, numbers + 3);
    return true;
}

bool hlm_to_dialect(const hlm_g2o_record *record, hlm_dialect dialect, double *numbers) {
    const int32_t n = hlm_older_value_count(record);
    if (n == 6) angles_of_quaternion(numbers + 3, numbers + 3);
    if (record->role != HLM_G2O_EDGE) return true;
    dialect = reading_of(record, dialect);
    double information[HLM_TRIANGLE(MOST_ORDER)];
    square map;
    memcpy(information, numbers + record->value_count,
           (size_t)record->information_count * sizeof *numbers);
    if (!error_map(n, dialect, numbers, true, map)) return false;
    turn_information(n, map, information);
    write_information(n, dialect, information, numbers + n);
    return true;
}

bool hlm_suits_dialect(const hlm_g2o_record *edge, hlm_dialect dialect, const double *numbers) {
    const int32_t n = hlm_older_value_count(edge);
    if (dialect == HLM_DIALECT_ISAM) {
        for (int32_t i = 0; i < n; i++)
            if (numbers[hlm_information_index(n, i, i)] <= 0) return false;
        return true;
    }
    double information[HLM_TRIANGLE(MOST_ORDER)], scratch[HLM_TRIANGLE(MOST_ORDER)];
    read_information(n, dialect, numbers, information);
    return hlm_information_is_semidefinite(n, information, scratch);
}
