/* Replays the fuzzers' corpus, and each of its files cut short and with bytes changed. */
#include <glob.h>

#include "fuzz/targets.h"
#include "support/files.h"
#include "support/random.h"

enum { DAMAGES = 12 };

static void replay_damaged(const fuzz_target *target, const char *bytes, size_t size,
                           uint64_t *seed) {
    for (int32_t i = 0; i < DAMAGES; i++) {
        char *copy = memcpy(malloc(size + 1), bytes, size + 1);
        const size_t place = (size_t)random_below(seed, (int32_t)size);
        copy[place] = i % 3 ? bytes[random_below(seed, (int32_t)size)] : '\0';
        target->run(copy, i % 3 ? size : place);
        free(copy);
    }
}

/* A file is taken unless its name begins with "refused". */
static void the_corpus_is_taken_or_refused_as_its_names_say(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (const fuzz_target *target = FUZZ_TARGETS; target < FUZZ_TARGETS + FUZZ_TARGET_COUNT;
         target++) {
        char pattern[sizeof CORPUS_FOLDER + 64];
        snprintf(pattern, sizeof pattern, "%s/%s/*", CORPUS_FOLDER, target->name);
        glob_t found;
        assert_int_equal(glob(pattern, 0, NULL, &found), 0);
        for (char **path = found.gl_pathv; *path; path++) {
            size_t size = 0;
            char *bytes = load_bytes(*path, &size);
            print_message("%s\n", *path + sizeof CORPUS_FOLDER);
            assert_int_equal(target->run(bytes, size), !strstr(strrchr(*path, '/'), "/refused"));
            replay_damaged(target, bytes, size, &seed);
            free(bytes);
        }
        globfree(&found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_is_taken_or_refused_as_its_names_say),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
