/* Numbers to and from decimal text: exact, and the same in every locale. */
#ifndef HLM_BASE_DECIMAL_H
#define HLM_BASE_DECIMAL_H

#include "base/common.h"

/* The most bytes that printing one number takes. */
enum { HLM_NUMBER_BYTES = 32 };

static inline bool hlm_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Both read the number that `text` begins with and return its end, or NULL if there is none.
 *
 * A real is rounded correctly, and is infinite if it is too large. Its decimal mark, if it has one,
 * is a point or a comma and is stored in `mark`. */
const char *hlm_parse_unsigned(const char *text, uint64_t *value);
const char *hlm_parse_real(const char *text, double *value, char *mark);

/* Both return the end of what they wrote, and add no NUL. A finite real reads back exactly. */
char *hlm_print_unsigned(char *text, uint64_t value);
char *hlm_print_real(char *text, double value, char mark);

#endif
