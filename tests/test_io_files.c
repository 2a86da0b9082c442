/* Compression, long texts, safe replacement, and running out of memory. */
#include "support/files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "io/format.h"
#include "support/allocator.h"

static const char SMALL[] = "VERTEX_XY 1 0 0\n";

static hlm_problem *generated(const char *poses) {
    hlm_options *options = OPTIONS("poses", poses);
    hlm_problem *problem = new_problem();
    assert_int_equal(hlm_problem_generate(problem, "manhattan", options, NULL), HLM_OK);
    hlm_options_destroy(options);
    return problem;
}

static void assert_no_temporary(void) {
    glob_t found;
    assert_int_equal(glob(".helmert-*", 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

static void assert_unreadable(const char *bytes, size_t size) {
    save_bytes("bad", bytes, size);
    hlm_problem *problem = new_problem();
    assert_int_equal(hlm_problem_read(problem, "bad", NULL), HLM_BAD_INPUT);
    assert_int_equal(problem->variable_count, 0);
    hlm_problem_destroy(problem);
}

static void compressed_files_are_whole_or_refused(void **state) {
    (void)state;
    hlm_problem *problem = generated("1500");
    static const char *const names[] = {"out.gz", "out.bz2"};
    for (int32_t i = 0; i < HLM_COUNT_OF(names); i++) {
        assert_int_equal(hlm_problem_write(problem, names[i], NULL), HLM_OK);
        hlm_problem *again = problem_from_file(names[i]);
        assert_same_problem(problem, again);
        hlm_problem_destroy(again);
        size_t size = 0;
        char *bytes = load_bytes(names[i], &size);
        assert_int_equal(bytes[0], i ? 'B' : 0x1f);
        for (size_t cut = 1; cut < size; cut *= 3) assert_unreadable(bytes, size - cut);
        bytes[size] = 'x';
        assert_unreadable(bytes, size + 1);
        bytes[size / 2] ^= 4;
        assert_unreadable(bytes, size);
        free(bytes);
    }
    hlm_problem_destroy(problem);
}

static void long_texts_come_back_after_their_file_has_changed(void **state) {
    const size_t size = HLM_TRANSCRIPT_MEMORY + (1 << 20);
    char *text = malloc(size + 1);
    for (size_t i = 0; i < size; i++) text[i] = (char)('a' + i % 23);
    for (size_t i = 100; i + 2 < size; i += 150001) text[i] = '\n', text[i + 1] = '#';
    memcpy(text, "VERTEX_XY 1 0 0 #", strlen(SMALL) + 1);
    text[size] = '\0';
    const char *const folders[] = {*state, "no-such-folder"};
    for (int32_t i = 0; i < HLM_COUNT_OF(folders); i++) {
        setenv("TMPDIR", folders[i], 1);
        hlm_problem *problem = problem_from_text(text);
        const hlm_transcript *kept = &((const hlm_source *)problem->source)->text;
        assert_int_equal(kept->bytes_in_file > 0, i == 0);
        save_bytes("in.g2o", SMALL, strlen(SMALL));
        assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_OK);
        char *written = load_bytes("out.g2o", NULL);
        assert_true(strcmp(written, text) == 0);
        free(written);
        hlm_problem_destroy(problem);
    }
    free(text);
}

static void links_and_permissions_survive(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text(SMALL);
    assert_true(mkdir("folder", 0777) == 0 && symlink("../real", "folder/link") == 0);
    assert_int_equal(hlm_problem_write(problem, "folder/link", NULL), HLM_OK);
    assert_file_holds("real", SMALL);
    save_bytes("real", "old", 3);
    chmod("real", 0640);
    assert_int_equal(hlm_problem_write(problem, "folder/link", NULL), HLM_OK);
    assert_file_holds("real", SMALL);
    struct stat about;
    assert_true(lstat("folder/link", &about) == 0 && S_ISLNK(about.st_mode));
    assert_true(stat("real", &about) == 0 && (about.st_mode & 0777) == 0640);

    assert_int_equal(mkfifo("pipe", 0600), 0);
    const int pipe_end = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_int_equal(hlm_problem_write(problem, "pipe", NULL), HLM_OK);
    char received[64] = {0};
    assert_int_equal(read(pipe_end, received, sizeof received), strlen(SMALL));
    close(pipe_end);

    assert_int_equal(symlink("loop", "loop"), 0);
    static const char *const unwritable[] = {"folder", "missing/out", "real/out", "loop"};
    for (int32_t i = 0; i < HLM_COUNT_OF(unwritable); i++) {
        assert_int_equal(hlm_problem_write(problem, unwritable[i], NULL), HLM_UNAVAILABLE);
        assert_contains(hlm_problem_message(problem), unwritable[i]);
    }
    assert_no_temporary();
    hlm_problem_destroy(problem);
}

/* Reads `from`, or without one generates, and writes `to`. Returns whether memory ran out. */
static bool fails_at(int64_t allocation, const char *from, const char *to) {
    const int64_t live_before = live;
    hlm_problem *problem = new_problem(), *truth = new_problem();
    hlm_options *options = OPTIONS("poses", "20");
    save_bytes(to, "old", 3);
    until_failure = allocation;
    hlm_status status = from ? hlm_problem_read(problem, from, NULL)
                             : hlm_problem_generate(problem, "manhattan", options, truth);
    if (status != HLM_OK) assert_int_equal(problem->variable_count + truth->variable_count, 0);
    if (status == HLM_OK) status = hlm_problem_write(problem, to, NULL);
    const bool failed = until_failure < 0;
    until_failure = -1;
    assert_int_equal(status, failed ? HLM_OUT_OF_MEMORY : HLM_OK);
    if (failed) assert_contains(hlm_problem_message(problem), "memory");
    if (failed) assert_file_holds(to, "old");
    assert_no_temporary();
    hlm_options_destroy(options);
    hlm_problem_destroy(problem);
    hlm_problem_destroy(truth);
    assert_int_equal(live, live_before);
    return failed;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    skip_unless_allocations_can_fail();
    hlm_problem_destroy(problem_from_text("FIX 0\nEDGE_SE3_TRACKXYZ 0 1 2 1 2 3 1 0 0 1 0 1\n"
                                          "PARAMS_SE3OFFSET 2 0 0 0 0 0 0 1\nVERTEX_XY 5 0 0\n"));
    assert_int_equal(symlink("target", "link"), 0);
    static const char bundler[] = "# Bundle file v0.3\n1 1\n500 0 0 1 0 0 0 1 0 0 0 1 0 0 -5\n"
                                  "1 0.5 0 9 9 9 1 0 0 103 54\n";
    save_bytes("in.out", bundler, strlen(bundler));
    static const char *const routes[][2] = {
        {"in.g2o", "a.gz"},   {"a.gz", "a.bz2"},   {"a.bz2", "link"},  {NULL, "a.g2o"},
        {"in.out", "a.out"},  {"in.out", "a.bal"}, {"a.bal", "a.ply"}, {"a.bal", "a.tum"},
        {"a.tum", "a.kitti"}, {"a.kitti", "a.tum"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(routes); i++) {
        int64_t allocation = 0;
        while (fails_at(allocation, routes[i][0], routes[i][1])) allocation++;
        assert_true(allocation > 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compressed_files_are_whole_or_refused),
        cmocka_unit_test(long_texts_come_back_after_their_file_has_changed),
        cmocka_unit_test(links_and_permissions_survive),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
