/* What g2o text means, and what is refused. */
#include "support/files.h"

#include "io/scanner.h"
#include "problem/information.h"
#include "support/random.h"

#define EDGE_01 "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n"
#define IDENTITY_6 " 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1"

static const char *const EVERY_RECORD[] = {"VERTEX_SE2 1 1 2 3",
                                           "VERTEX_SE2 18446744073709551615 4 5 -1",
                                           "VERTEX_XY 3 6 7",
                                           "VERTEX_SE3:QUAT 4 1 2 3 0 0 0 2",
                                           "VERTEX_SE3:QUAT 5 4 5 6 0 1 0 0",
                                           "VERTEX_TRACKXYZ 6 7 8 9",
                                           "PARAMS_SE3OFFSET 4 .1 .2 .3 0 0 3 4",
                                           "FIX 1 4",
                                           "EDGE_SE2 1 18446744073709551615 11 12 13 9 1 2 8 3 7",
                                           "EDGE_SE2_XY 1 3 21 22 9 1 8",
                                           "EDGE_PRIOR_SE2 1 31 32 33 9 1 2 8 3 7",
                                           "EDGE_PRIOR_SE2_XY 1 41 42 9 1 8",
                                           "EDGE_PRIOR_XY 3 51 52 9 1 8",
                                           ("EDGE_SE3:QUAT 4 5 61 62 63 0 0 0 -2" IDENTITY_6),
                                           "EDGE_SE3_TRACKXYZ 4 6 4 71 72 73 9 1 2 8 3 7",
                                           ("EDGE_SE3_PRIOR 5 4 81 82 83 2 0 0 0" IDENTITY_6),
                                           "EDGE_SE3_XYZ_PRIOR 5 4 91 92 93 9 1 2 8 3 7",
                                           "EDGE_POINTXYZ_PRIOR 6 101 102 103 9 1 2 8 3 7",
                                           "ROBOTLASER1 0 1.5 nan",
                                           "# EDGE_SE2 7 8",
                                           " \t"};
enum { LINES = HLM_COUNT_OF(EVERY_RECORD) };

static hlm_problem *read_lines(const char *const *lines, const char *ending) {
    char text[4096], *end = text;
    for (int32_t i = 0; i < LINES; i++) end += sprintf(end, "%s%s", i ? ending : "", lines[i]);
    return problem_from_text(text);
}

static void every_rigid_record_is_read(void **state) {
    (void)state;
    static const double measurements[HLM_BUILT_IN_TYPES][HLM_MAX_MEASUREMENT] = {
        [HLM_SE2_BETWEEN] = {11, 12, 13},
        [HLM_SE2_POINT] = {21, 22},
        [HLM_SE2_PRIOR] = {31, 32, 33},
        [HLM_SE2_POSITION_PRIOR] = {41, 42},
        [HLM_POINT2_PRIOR] = {51, 52},
        [HLM_SE3_BETWEEN] = {61, 62, 63, 0, 0, 0, -1},
        [HLM_SE3_POINT] = {71, 72, 73, .1, .2, .3, 0, 0, .6, .8},
        [HLM_SE3_PRIOR] = {81, 82, 83, 1, 0, 0, 0, .1, .2, .3, 0, 0, .6, .8},
        [HLM_SE3_POSITION_PRIOR] = {91, 92, 93},
        [HLM_POINT3_PRIOR] = {101, 102, 103}};
    hlm_problem *problem = read_lines(EVERY_RECORD, "\n");
    for (int32_t type = 0; type <= HLM_POINT3_PRIOR; type++) {
        const hlm_batch *batch = &problem->batches[type];
        assert_int_equal(batch->count, 1);
        assert_all_near(batch->measurements, measurements[type], batch->measurement_size, 1e-15);
        if (batch->residual_size == 2)
            assert_all_near(batch->information, (double[]){9, 1, 8}, 3, 0);
        if (batch->residual_size == 3)
            assert_all_near(batch->information, (double[]){9, 1, 2, 8, 3, 7}, 6, 0);
    }
    assert_int_equal(problem->variable_count, 6);
    assert_int_equal(problem->variables[1].id, UINT64_MAX);
    for (int32_t v = 0; v < 6; v++) assert_int_equal(problem->variables[v].fixed, v == 0 || v == 3);
    assert_all_near(problem->values, (double[]){1, 2, 3, 4, 5, -1, 6, 7, 1, 2, 3, 0, 0, 0, 2}, 15,
                    0);
    assert_int_equal(hlm_problem_read(problem, "in.g2o", NULL), HLM_BAD_INPUT);
    assert_int_equal(problem->variable_count, 6);
    hlm_problem_destroy(problem);
}

static void line_order_and_endings_do_not_matter(void **state) {
    (void)state;
    static const char *const endings[] = {"\n", "\r\n", "\r", " # note\n", "\t\n\xef\xbb\xbf"};
    hlm_problem *ordered = read_lines(EVERY_RECORD, "\n");
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < 100; trial++) {
        const char *lines[LINES] = {0};
        for (int32_t i = 0; i < LINES; i++) {
            const int32_t other = random_below(&seed, i + 1);
            lines[i] = lines[other];
            lines[other] = EVERY_RECORD[i];
        }
        hlm_problem *shuffled = read_lines(lines, endings[trial % HLM_COUNT_OF(endings)]);
        assert_same_problem(ordered, shuffled);
        hlm_problem_destroy(shuffled);
    }
    hlm_problem_destroy(ordered);
}

static hlm_status give_one_byte(void *text, hlm_bytes *to, hlm_error *error) {
    (void)error;
    const char **at = text;
    if (**at) *to->at++ = *(*at)++, to->left--;
    return HLM_OK;
}

static void lines_survive_arriving_byte_by_byte(void **state) {
    (void)state;
    const char *text = "1\r\n2\r3\n\r\n5\r\r7";
    hlm_error error;
    hlm_scanner scanner = {.name = "", .read = give_one_byte, .source = &text, .error = &error};
    uint64_t sum = 0, number = 0;
    while (hlm_scan_line(&scanner))
        if (hlm_scan_unsigned(&scanner, 1, &number)) {
            assert_int_equal(number, scanner.line);
            sum += number;
        }
    assert_int_equal(sum, 18);
    hlm_scanner_release(&scanner);
}

typedef struct {
    const char *text, *message;
} refusal;

static const refusal FAULTY[] = {
    {"", "in.g2o: there are no"},
    {"# nothing\n", "in.g2o: there are no"},
    {EDGE_01 "EDGE_SE2 0 1 1 0 0 1 0 0 1 0", "in.g2o:2: EDGE_SE2 has 10 of its 11 fields"},
    {"VERTEX_SE2 0 1 2\n3\n", ":1: VERTEX_SE2 has 3 of its 4"},
    {EDGE_01 "FIX\n", ":2: FIX has 0 of its 1"},
    {EDGE_01 "FIX 0 x\n", ":2: \"x\" is not an id"},
    {"VERTEX_XY -1 0 0", "\"-1\" is not an id"},
    {"VERTEX_XY 1.5 0 0", "\"1.5\" is not an id"},
    {"VERTEX_XY 18446744073709551616 0 0", "is not an id"},
    {"VERTEX_XY 0 0 -inf", "\"-inf\" is not a finite number"},
    {"VERTEX_XY 0 0 1e999", "\"1e999\" is not a finite number"},
    {"VERTEX_XY 0 0 1.#INF", "\"1.#INF\" is not a finite number"},
    {"VERTEX_XY 0 0 1e", "\"1e\" is not"},
    {"VERTEX_XY 0 0 1\033[2J", "\"1\\x1b[2J\" is not"},
    {"VERTEX_XY 0 1.5 1,000", "\"1,000\" has another decimal mark"},
    {"VERTEX_XY 0 1, 2", "blanks alone"},
    {"VERTEX_XY 0 1 2 VERTEX_XY 1 1 2", "its own line"},
    {"VERTEX_SE3:QUAT 0 1 2 3 0 0 0 0", ":1: VERTEX_SE3:QUAT has a quaternion"},
    {"PARAMS_SE3OFFSET 0 1 2 3 0 0 0 0", ":1: PARAMS_SE3OFFSET has a quaternion"},
    {"VERTEX_XY 7 1 2\r\n\r\nVERTEX_XY 7 1 3", ":3: vertex 7 has other values"},
    {"PARAMS_SE3OFFSET 7 0 0 0 0 0 0 1\nPARAMS_SE3OFFSET 7 1 0 0 0 0 0 1", ":2: offset 7"},
    {EDGE_01 "VERTEX_XY 1 0 0", ":2: id 1 is a VERTEX_XY here, but a VERTEX_SE2"},
    {"EDGE_SE2_XY 1 1 0 0 1 0 1", ":1: id 1 is a VERTEX_XY here"},
    {"\xff\xfeV", "UTF-16"},
    {"\xfd\x37zXZ", "xzcat"}};

static const refusal DOUBTFUL[] = {
    {EDGE_01 "EDGE_SE2_SWITCH 0 1\nEDGE_GPS_DATA 0\n", "in.g2o:2: EDGE_SE2_SWITCH is not a known"},
    {"EDGE_SE2_XY 0 1 0 0 1 2 1\nEDGE_PRIOR_XY 1 0 0 -1 0 1", ":1: EDGE_SE2_XY has an indefinite"},
    {"FIX 8 0 9\n" EDGE_01, ":1: FIX names vertex 8"},
    {"\nEDGE_SE3_TRACKXYZ 0 1 5 0 0 0 1 0 0 1 0 1\nEDGE_SE3_TRACKXYZ 0 2 5 0 0 0 1 0 0 1 0 1",
     ":2: EDGE_SE3_TRACKXYZ names PARAMS_SE3OFFSET 5"}};

static void keep_warning(void *kept, const char *text) {
    hlm_error_set(kept, "%s%s\n", ((hlm_error *)kept)->text, text);
}

static void assert_refused(hlm_problem *problem, const refusal *bad, const hlm_options *options) {
    save_bytes("in.g2o", bad->text, strlen(bad->text));
    assert_int_equal(hlm_problem_read(problem, "in.g2o", options), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), bad->message);
    assert_contains(hlm_problem_message(problem), "; ");
    assert_int_equal(problem->variable_count + hlm_problem_factor_count(problem), 0);
}

static void faulty_files_are_always_refused(void **state) {
    (void)state;
    hlm_problem *problem = new_problem();
    hlm_options *lenient = OPTIONS("lenient", "true");
    for (int32_t i = 0; i < HLM_COUNT_OF(FAULTY); i++) assert_refused(problem, &FAULTY[i], lenient);
    hlm_options_destroy(lenient);
    hlm_problem_destroy(problem);
}

static void doubtful_files_need_lenient_which_counts(void **state) {
    (void)state;
    hlm_options *lenient = OPTIONS("lenient", "true");
    for (int32_t i = 0; i < HLM_COUNT_OF(DOUBTFUL); i++) {
        hlm_problem *problem = new_problem();
        hlm_error warnings = {""};
        hlm_problem_on_warning(problem, keep_warning, &warnings);
        assert_refused(problem, &DOUBTFUL[i], NULL);
        assert_contains(hlm_problem_message(problem), "--lenient");
        assert_int_equal(hlm_problem_read(problem, "in.g2o", lenient), HLM_OK);
        assert_contains(warnings.text, DOUBTFUL[i].message);
        assert_contains(warnings.text, "(2 in all)");
        assert_writes(problem, DOUBTFUL[i].text);
        hlm_problem_destroy(problem);
    }
    hlm_options_destroy(lenient);
}

static void harmless_oddities_only_warn(void **state) {
    (void)state;
    const char *text =
        "VERTEX_SE2 0 0 0 0 17\nVERTEX_SE2 0 0.0 0 0\n" EDGE_01 "EDGE_SE2 5 5 1 0 0 1 0 0 1 0 1\n";
    save_bytes("in.g2o", text, strlen(text));
    hlm_problem *problem = new_problem();
    hlm_error warnings = {""};
    hlm_problem_on_warning(problem, keep_warning, &warnings);
    assert_int_equal(hlm_problem_read(problem, "in.g2o", NULL), HLM_OK);
    assert_contains(warnings.text, "in.g2o:1: VERTEX_SE2 has more fields");
    assert_contains(warnings.text, "in.g2o:4: EDGE_SE2 is a self edge");
    assert_true(problem->variable_count == 2 && hlm_problem_factor_count(problem) == 1);
    assert_true(problem->variables[0].has_value && !problem->variables[1].has_value);
    hlm_problem_destroy(problem);
}

/* W = H diag(values) H for a random reflection H, so the answer is known. */
static void repair_zeroes_negative_eigenvalues(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < 500; trial++) {
        const int32_t n = 2 + trial % 5;
        double v[6], values[6], norm = 0, matrix[21] = {0}, expected[21] = {0}, scratch[21];
        for (int32_t i = 0; i < n; i++) {
            v[i] = random_normal(&seed), norm += v[i] * v[i];
            values[i] = i == 0 ? -100 : 100 * round(2 * random_normal(&seed));
        }
        for (int32_t r = 0, at = 0; r < n; r++)
            for (int32_t c = r; c < n; c++, at++)
                for (int32_t k = 0; k < n; k++) {
                    const double product =
                        ((r == k) - 2 * v[r] * v[k] / norm) * ((c == k) - 2 * v[c] * v[k] / norm);
                    matrix[at] += values[k] * product;
                    expected[at] += fmax(values[k], 0) * product;
                }
        assert_false(hlm_information_is_semidefinite(n, matrix, scratch));
        hlm_information_repair(n, matrix);
        assert_all_near(matrix, expected, HLM_TRIANGLE(n), 1e-10);
        assert_true(hlm_information_is_semidefinite(n, matrix, scratch));
    }
}

/* Whatever is accepted must come back byte for byte. */
static void damaged_text_is_refused_or_kept(void **state) {
    (void)state;
    hlm_problem_destroy(read_lines(EVERY_RECORD, "\n"));
    size_t size = 0, written_size = 0;
    char *original = load_bytes("in.g2o", &size), text[4096];
    hlm_options *lenient = OPTIONS("lenient", "true");
    uint64_t seed = 3;
    int32_t accepted = 0;
    for (int32_t trial = 0; trial < 2000; trial++) {
        static const char bytes[] = "0123456789.,-e# \t\r\n\xef";
        memcpy(text, original, size);
        for (int32_t i = 0; i <= trial % 3; i++)
            text[random_below(&seed, (int32_t)size)] = bytes[random_below(&seed, sizeof bytes)];
        const size_t kept = trial % 4 ? size : (size_t)random_below(&seed, (int32_t)size);
        save_bytes("in.g2o", text, kept);
        hlm_problem *problem = new_problem();
        const hlm_status status = hlm_problem_read(problem, "in.g2o", lenient);
        assert_true(status == HLM_OK || status == HLM_BAD_INPUT);
        if (status == HLM_OK) {
            problem->factors_revision += trial & 1; /* makes the writer compare every edge */
            assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_OK);
            char *written = load_bytes("out.g2o", &written_size);
            assert_int_equal(written_size, kept);
            assert_memory_equal(written, text, kept);
            free(written);
            accepted++;
        }
        hlm_problem_destroy(problem);
        remove("in.g2o"), remove("out.g2o"); /* replacing a file can wait for the disk */
    }
    assert_in_range(accepted, 200, 1800);
    hlm_options_destroy(lenient);
    free(original);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rigid_record_is_read),
        cmocka_unit_test(line_order_and_endings_do_not_matter),
        cmocka_unit_test(lines_survive_arriving_byte_by_byte),
        cmocka_unit_test(faulty_files_are_always_refused),
        cmocka_unit_test(doubtful_files_need_lenient_which_counts),
        cmocka_unit_test(harmless_oddities_only_warn),
        cmocka_unit_test(repair_zeroes_negative_eigenvalues),
        cmocka_unit_test(damaged_text_is_refused_or_kept),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
