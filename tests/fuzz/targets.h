/* Each target gives any bytes to one family of parsers, and asserts what must hold whatever they
 * are. It works in the current folder. scripts/fuzz runs them under libFuzzer, and test_corpus.c
 * replays the files in corpus/NAME. */
#ifndef HLM_TESTS_FUZZ_TARGETS_H
#define HLM_TESTS_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    /* A NUL follows the bytes. Returns whether a parser took them. */
    bool (*run)(const char *bytes, size_t size);
} fuzz_target;

enum { FUZZ_TARGET_COUNT = 6 };
extern const fuzz_target FUZZ_TARGETS[FUZZ_TARGET_COUNT];

#endif
