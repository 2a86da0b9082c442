/* COLMAP folders: what comes back, what is refused, and what a failure leaves. */
#include <dirent.h>
#include <sys/stat.h>

#include "io/colmap.h"
#include "problem/bundle_ids.h"
#include "support/allocator.h"
#include "support/files.h"

/* Camera 9, frame 6 and point 0 are unobserved, with numbers that no arithmetic would return. */
static const char *const MODEL[HLM_COLMAP_FILES] = {
    "7 SIMPLE_PINHOLE 640 480 100 320 240\n3 PINHOLE 64 48 10 20 32 24\n9 FOV 1 2 0.1 0.2 0.3 0.4 "
    "0.5\n",
    "2 4 CAMERA 7 CAMERA 3 1 1 0 0 0 -1 0 0 IMU 1 1 0.1 0.2 0.3 0.4 5 6 7 CAMERA 9 0\n8 0\n",
    "5 2 0 0 0 1 0 0 1 3 CAMERA 7 40 IMU 1 99 CAMERA 3 10\n6 2 0.1 0.2 0.3 0.4 0.5 0.6 0.7 1 "
    "CAMERA 7 20\n",
    "40 0 0 0 1 0 0 1 7 left/#1 a.jpg\n1.5 2.5 -1 273 144 12\n"
    "10 0 0 0 1 -1 0 1 3 b.jpg\n22 5 12\n20 0.1 0.2 0.3 0.4 0.5 0.6 0.7 7 c.jpg\n\n",
    "12 1 2 1 255 0 7 3 10 0 40 1\n0 0.1 0.2 0.3 1 2 3 0.25\n"};

static void save_file(const char *folder, hlm_colmap_file file, const char *text) {
    const hlm_colmap_path path = hlm_colmap_path_of(folder, file, false);
    save_bytes(path.text, text, strlen(text));
}

static void save_model(const char *folder) {
    mkdir(folder, 0777);
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++) save_file(folder, file, MODEL[file]);
}

static void save_changed(hlm_colmap_file file, const char *old, const char *replacement) {
    const char *at = strstr(MODEL[file], old);
    assert_non_null(at);
    char text[512];
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - MODEL[file]), MODEL[file], replacement,
             at + strlen(old));
    save_model("in");
    save_file("in", file, text);
}

static void assert_records(const char *folder, hlm_colmap_file file, const char *expected) {
    const hlm_colmap_path path = hlm_colmap_path_of(folder, file, false);
    char *text = load_bytes(path.text, NULL);
    const char *records = text;
    while (*records == '#') records = strchr(records, '\n') + 1;
    assert_string_equal(records, expected);
    free(text);
}

static void assert_model_in(const char *folder) {
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++)
        assert_records(folder, file, MODEL[file]);
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return -1;
    int count = -2;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void write_as(hlm_problem *problem, const char *path, const char *format) {
    hlm_options *options = OPTIONS("output-format", format);
    if (hlm_problem_write(problem, path, options) != HLM_OK)
        fail_msg("%s", hlm_problem_message(problem));
    hlm_options_destroy(options);
}

static void convert(const char *from, const char *to, const char *format) {
    hlm_problem *problem = problem_from_file(from);
    write_as(problem, to, format);
    hlm_problem_destroy(problem);
}

static void assert_refused(const char *path, const char *place, const char *cause) {
    hlm_problem *problem = new_problem();
    assert_int_equal(hlm_problem_read(problem, path, NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), place);
    assert_contains(hlm_problem_message(problem), cause);
    assert_int_equal(problem->variable_count, 0);
    hlm_problem_destroy(problem);
}

static hlm_problem_info describe(hlm_problem *problem) {
    hlm_problem_info info = {.size = sizeof info};
    assert_int_equal(hlm_problem_describe(problem, &info), HLM_OK);
    return info;
}

static void a_model_comes_back_through_both_flavours(void **state) {
    (void)state;
    save_model("in");
    convert("in", "binary", "colmap-binary");
    convert("binary", "again", "auto");
    assert_true(hlm_colmap_has_set("again", true));
    convert("again/", "text/", "colmap-text");
    assert_model_in("text");
    hlm_problem *problem = problem_from_file("binary");
    const hlm_problem_info info = describe(problem);
    assert_int_equal(info.variables, 3 + 1 + 2 + 2);
    assert_all_near(&info.chi2, &(double){3 * 3 + 4 * 4 + 1}, 1, 0);
    assert_memory_equal(hlm_colour_of(problem, hlm_problem_find(problem, 12)), "\xff\x00\x07", 3);
    hlm_problem_destroy(problem);
}

static void a_moved_rig_changes_frames_images_and_errors(void **state) {
    (void)state;
    save_model("in");
    hlm_problem *problem = problem_from_file("in");
    const uint64_t ids[2] = {hlm_bundle_id(HLM_ID_POSE, 5), hlm_bundle_id(HLM_ID_SENSOR, 3)};
    const double poses[14] = {2, 4, -1, 0, 0, 0, 2, -1, 0, 0, 0, 0, 0, 1}, pixel[2] = {32, 13};
    assert_int_equal(hlm_problem_set_values(problem, 2, ids, poses), HLM_OK);
    assert_int_equal(hlm_problem_set_factors(problem, HLM_RIG_REPROJECTION(HLM_CAMERA_PINHOLE), 0,
                                             1, pixel, NULL),
                     HLM_OK);
    write_as(problem, "in", "auto");
    hlm_problem_destroy(problem);
    assert_records(
        "in", HLM_COLMAP_RIGS,
        "2 4 CAMERA 7 CAMERA 3 1 1 0 0 0 1 0 0 IMU 1 1 0.1 0.2 0.3 0.4 5 6 7 CAMERA 9 0\n8 0\n");
    assert_records("in", HLM_COLMAP_FRAMES,
                   "5 2 1 0 0 0 -2 -4 1 3 CAMERA 7 40 IMU 1 99 CAMERA 3 10\n6 2 0.1 0.2 0.3 0.4 "
                   "0.5 0.6 0.7 1 CAMERA 7 20\n");
    assert_records(
        "in", HLM_COLMAP_IMAGES,
        "40 1 0 0 0 -2 -4 1 7 left/#1 a.jpg\n1.5 2.5 -1 273 144 12\n"
        "10 1 0 0 0 -1 -4 1 3 b.jpg\n32 13 12\n20 0.1 0.2 0.3 0.4 0.5 0.6 0.7 7 c.jpg\n\n");
    assert_records("in", HLM_COLMAP_POINTS,
                   "12 1 2 1 255 0 7 7 10 0 40 1\n0 0.1 0.2 0.3 1 2 3 0.25\n");
}

static void faults_are_named_with_their_line(void **state) {
    (void)state;
    static const struct {
        hlm_colmap_file file;
        const char *old, *replacement, *place, *cause;
    } FAULTS[] = {
        {HLM_COLMAP_CAMERAS, "FOV", "EUCM", "cameras.txt:3:", "EUCM, which Helmert lacks"},
        {HLM_COLMAP_CAMERAS, "FOV", "WIDE", "cameras.txt:3:", "\"WIDE\" is not a camera model"},
        {HLM_COLMAP_CAMERAS, " 24\n", "\n", "cameras.txt:2:", "ends before"},
        {HLM_COLMAP_CAMERAS, " 24\n", " 24 1\n", "cameras.txt:2:", "follows the record"},
        {HLM_COLMAP_CAMERAS, "9 FOV", "7 FOV", "cameras.txt:3:", "used twice"},
        {HLM_COLMAP_CAMERAS, "9 FOV", "4294967296 FOV", "cameras.txt:3:", "to 4294967295"},
        {HLM_COLMAP_RIGS, "8 0", "8 4000000000", "rigs.txt:2:", "ends before"},
        {HLM_COLMAP_RIGS, "CAMERA 9", "CAMERA 4", "rigs.txt:1:", "camera 4, which does not"},
        {HLM_COLMAP_RIGS, "CAMERA 9", "CAMERA 3", "rigs.txt:1:", "camera 3 twice"},
        {HLM_COLMAP_RIGS, "3 1 1 0 0 0 -1 0 0", "3 0", "frames.txt:1:", "no pose"},
        {HLM_COLMAP_FRAMES, "6 2", "6 1", "frames.txt:2:", "rig 1, which does not"},
        {HLM_COLMAP_FRAMES, "6 2", "6 8", "frames.txt:2:", "not on the frame's rig"},
        {HLM_COLMAP_FRAMES, "7 20", "7 21", "frames.txt:2:", "image 21, which does not"},
        {HLM_COLMAP_FRAMES, "7 20", "7 40", "frames.txt:2:", "in a frame already"},
        {HLM_COLMAP_FRAMES, "7 20", "3 20", "frames.txt:2:", "another camera"},
        {HLM_COLMAP_FRAMES, "1 CAMERA 7 20", "0", "images.txt:5:", "in no frame"},
        {HLM_COLMAP_FRAMES, "0 0 0 1", "0 0 0 0", "frames.txt:1:", "quaternion"},
        {HLM_COLMAP_IMAGES, "2.5", "nan", "images.txt:2:", "not a finite"},
        {HLM_COLMAP_IMAGES, "2.5 -1", "2.5 -12", "images.txt:2:", "\"-12\""},
        {HLM_COLMAP_IMAGES, "2.5 -1", "2.5 4", "images.txt:2:", "no such point"},
        {HLM_COLMAP_IMAGES, "2.5 -1", "2.5 0", "images.txt:2:", "track lacks it"},
        {HLM_COLMAP_POINTS, "40 1", "41 1", "points3D.txt:1:", "no such image"},
        {HLM_COLMAP_POINTS, "40 1", "40 2", "points3D.txt:1:", "no such keypoint"},
        {HLM_COLMAP_POINTS, "40 1", "40 0", "points3D.txt:1:", "does not name"},
        {HLM_COLMAP_POINTS, "40 1", "10 0", "points3D.txt:1:", "twice"},
        {HLM_COLMAP_POINTS, "255", "256", "points3D.txt:1:", "not a colour"},
        {HLM_COLMAP_POINTS, "\n0 ", "\n1152921504606846976 ", "points3D.txt:2:", "2^60"},
        {HLM_COLMAP_POINTS, "1 2 1", "1 2 -1", "points3D.txt:1:", "zero depth in image 40"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(FAULTS); i++) {
        save_changed(FAULTS[i].file, FAULTS[i].old, FAULTS[i].replacement);
        assert_refused("in", FAULTS[i].place, FAULTS[i].cause);
    }
    assert_refused("in/images.txt", "in/images.txt", "name the folder");
    assert_refused(".", ".", "name the folder");
}

static void lenient_reading_keeps_what_it_leaves_out(void **state) {
    (void)state;
    save_changed(HLM_COLMAP_IMAGES, "2.5 -1", "2.5 4");
    hlm_problem *problem = new_problem();
    hlm_options *options = OPTIONS("lenient", "true");
    assert_int_equal(hlm_problem_read(problem, "in", options), HLM_OK);
    assert_int_equal(describe(problem).observations, 2);
    write_as(problem, "out", "auto");
    char *text = load_bytes("out/images.txt", NULL);
    assert_contains(text, "\n1.5 2.5 4 273 144 12\n");
    free(text);
    hlm_options_destroy(options);
    hlm_problem_destroy(problem);
}

static void lenient_reading_leaves_out_points_at_zero_depth(void **state) {
    (void)state;
    save_changed(HLM_COLMAP_POINTS, "1 2 1", "1 2 -1");
    hlm_problem *problem = new_problem();
    hlm_options *options = OPTIONS("lenient", "true");
    assert_int_equal(hlm_problem_read(problem, "in", options), HLM_OK);
    assert_int_equal(hlm_problem_factor_count(problem), 0);
    write_as(problem, "out", "auto");
    assert_records("out", HLM_COLMAP_IMAGES, MODEL[HLM_COLMAP_IMAGES]);
    hlm_options_destroy(options);
    hlm_problem_destroy(problem);
}

static void damaged_binaries_are_named_with_their_offset(void **state) {
    (void)state;
    save_model("in");
    convert("in", "in", "colmap-binary");
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++) {
        const hlm_colmap_path path = hlm_colmap_path_of("in", file, true);
        size_t size = 0;
        char *bytes = load_bytes(path.text, &size);
        for (size_t cut = 0; cut <= size + 1; cut += 1 + (cut + 1 == size)) {
            save_bytes(path.text, bytes, cut);
            assert_refused("in", path.text, ": byte ");
        }
        for (size_t at = 0; at < size; at++) { /* no count, id or number may do worse than fail */
            bytes[at] ^= '\xff';
            save_bytes(path.text, bytes, size);
            bytes[at] ^= '\xff';
            if (at > 0 && at < 8) assert_refused("in", ": byte 0:", "more than the remaining");
            hlm_problem *problem = new_problem();
            const hlm_status status = hlm_problem_read(problem, "in", NULL);
            assert_true(status == HLM_OK || status == HLM_BAD_INPUT);
            hlm_problem_destroy(problem);
        }
        save_bytes(path.text, bytes, size);
        free(bytes);
    }
    save_bytes("in/cameras.bin", (const char[64]){1, [12] = 17}, 64);
    assert_refused("in", "cameras.bin: byte 12:", "EQUIRECTANGULAR");
}

static void a_count_that_looks_like_gzip_is_a_count(void **state) {
    (void)state;
    save_model("in");
    FILE *points = fopen("in/points3D.txt", "a");
    for (int i = 2; i < 0x8b1f; i++) fprintf(points, "%d 0 0 0 0 0 0 0\n", 100 + i);
    fclose(points);
    convert("in", "out", "colmap-binary");
    hlm_problem *problem = problem_from_file("out");
    assert_int_equal(problem->variable_count, 6 + 0x8b1f);
    hlm_problem_destroy(problem);
}

/* One pose that observes with and without a rig, and one with BAL's camera. */
static hlm_problem *problem_by_hand(void) {
    static const uint64_t poses[] = {50, 40, 30}, vectors[] = {20, 21, 9, 8, 7};
    static const double pose_values[] = {0.1, 0.2, -5, 0.1, 0, 0.2, 2, 0.3, 0, 6, 0,
                                         0.1, 0.3, 1,  0.2, 0, 0,   0, 0.1, 0, 3};
    static const double vector_values[] = {90, 32, 24, 80, 0.1, 0.02, 1, 0, 0, 0, 1, 1, 5, 5, 5};
    static const double pixels[] = {30, 20, -7, 9};
    hlm_problem *problem = new_problem();
    hlm_problem_add_variables(problem, HLM_SE3, 7, 3, poses, pose_values);
    hlm_problem_add_variables(problem, HLM_VECTOR, 3, 5, vectors, vector_values);
    hlm_problem_add_factors(problem, HLM_REPROJECTION(0), 2,
                            (const uint64_t[]){50, 20, 9, 50, 20, 8}, pixels, NULL);
    hlm_problem_add_factors(problem, HLM_RIG_REPROJECTION(0), 1, (const uint64_t[]){50, 20, 30, 9},
                            pixels, NULL);
    hlm_problem_add_factors(problem, HLM_REPROJECTION(HLM_CAMERA_BAL), 2,
                            (const uint64_t[]){40, 21, 8, 40, 21, 9}, pixels, NULL);
    return problem;
}

static void any_bundle_keeps_its_chi2_and_leaves_no_overriding_files(void **state) {
    (void)state;
    save_model("out");
    convert("out", "out", "colmap-binary");
    hlm_problem *problem = problem_by_hand();
    write_as(problem, "out", "colmap-text");
    assert_int_equal(count_entries("out"), 3);
    assert_records("out", HLM_COLMAP_CAMERAS,
                   "1 SIMPLE_PINHOLE 64 48 90 32 24\n2 RADIAL 60 40 80 30 20 0.1 0.02\n");
    hlm_problem *again = problem_from_file("out");
    const hlm_problem_info before = describe(problem), after = describe(again);
    assert_int_equal(after.observations, 5);
    assert_int_equal(after.observations_behind, 0);
    assert_int_equal(after.variables, 8);
    assert_all_near(&after.chi2, &before.chi2, 1, 1e-13 * before.chi2);
    hlm_problem_destroy(again);
    hlm_problem_destroy(problem);
}

static void a_failure_in_the_last_file_replaces_none(void **state) {
    (void)state;
    save_model("in");
    assert_int_equal(mkdir("out", 0777) | mkdir("out/points3D.txt", 0777), 0);
    save_file("out", HLM_COLMAP_CAMERAS, "old");
    hlm_problem *problem = problem_from_file("in");
    assert_int_equal(hlm_problem_write(problem, "out", NULL), HLM_UNAVAILABLE);
    assert_file_holds("out/cameras.txt", "old");
    assert_int_equal(count_entries("out"), 2);
    assert_int_equal(hlm_problem_write(problem, "-", NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_write(problem, "in/images.txt", NULL), HLM_UNAVAILABLE);
    assert_model_in("in");
    hlm_problem_destroy(problem);
}

static bool fails_at(int64_t allocation, const char *from, const char *to) {
    const int64_t live_before = live;
    const int entries = count_entries(to);
    hlm_problem *problem = from ? new_problem() : problem_by_hand();
    until_failure = allocation;
    hlm_status status = from ? hlm_problem_read(problem, from, NULL) : HLM_OK;
    if (status == HLM_OK) status = hlm_problem_write(problem, to, NULL);
    const bool failed = until_failure < 0;
    until_failure = -1;
    assert_int_equal(status, failed ? HLM_OUT_OF_MEMORY : HLM_OK);
    if (failed) assert_int_equal(count_entries(to), entries);
    hlm_problem_destroy(problem);
    assert_model_in("in");
    assert_int_equal(live, live_before);
    return failed;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    skip_unless_allocations_can_fail();
    save_model("in");
    convert("in", "binary", "colmap-binary");
    static const char *const routes[][2] = {{"in", "in"}, {"binary", "new"}, {NULL, "derived/"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(routes); i++) {
        int64_t allocation = 0;
        while (fails_at(allocation, routes[i][0], routes[i][1])) allocation++;
        assert_true(allocation > 10);
    }
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_model_comes_back_through_both_flavours),
        IN_SCRATCH(a_moved_rig_changes_frames_images_and_errors),
        IN_SCRATCH(faults_are_named_with_their_line),
        IN_SCRATCH(lenient_reading_keeps_what_it_leaves_out),
        IN_SCRATCH(lenient_reading_leaves_out_points_at_zero_depth),
        IN_SCRATCH(damaged_binaries_are_named_with_their_offset),
        IN_SCRATCH(a_count_that_looks_like_gzip_is_a_count),
        IN_SCRATCH(any_bundle_keeps_its_chi2_and_leaves_no_overriding_files),
        IN_SCRATCH(a_failure_in_the_last_file_replaces_none),
        IN_SCRATCH(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
