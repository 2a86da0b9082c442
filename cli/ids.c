#include "ids.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The kinds of a bundle's ids, by their top bits. */
static const char *const KINDS[] = {"point", "pose", "intrinsics", "sensor"};
enum { KIND_COUNT = sizeof KINDS / sizeof KINDS[0], NUMBER_BITS = 60 };

id_name name_of_id(uint64_t id, bool in_bundle) {
    if (!in_bundle) return (id_name){NULL, id};
    const uint64_t kind = id >> NUMBER_BITS < KIND_COUNT ? id >> NUMBER_BITS : 0;
    return (id_name){KINDS[kind], id - (kind << NUMBER_BITS)};
}

void print_id(FILE *stream, uint64_t id, bool in_bundle) {
    const id_name name = name_of_id(id, in_bundle);
    if (name.number != id) (void)fprintf(stream, "%s:", name.kind);
    (void)fprintf(stream, "%" PRIu64, name.number);
}

const char *parse_id(const char *text, bool in_bundle, uint64_t *id) {
    uint64_t kind = 0, largest = UINT64_MAX;
    for (uint64_t k = 0; in_bundle && k < KIND_COUNT && largest == UINT64_MAX; k++) {
        const size_t length = strlen(KINDS[k]);
        if (strncmp(text, KINDS[k], length) == 0 && text[length] == ':')
            kind = k, largest = (1ULL << NUMBER_BITS) - 1, text += length + 1;
    }
    char *end = NULL;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    *id = kind << NUMBER_BITS | number;
    return *text >= '0' && *text <= '9' && errno == 0 && number <= largest ? end : NULL;
}
