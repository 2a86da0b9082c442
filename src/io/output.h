/* A file that appears whole or not at all, compressed if its name ends in .gz or .bz2.
 *
 * Failure is sticky: a writer goes on, and learns of it on closing. */
#ifndef HLM_IO_OUTPUT_H
#define HLM_IO_OUTPUT_H

#include <string.h>

#include "base/error.h"
#include "io/codec.h"

typedef struct {
    const char *name; /* for messages */
    char *target;     /* with links followed; NULL, like `temporary`, when writing straight */
    char *temporary;
    int file;
    bool owns_file, finished;
    hlm_codec codec;
    char *buffer; /* text, and then room for its compressed form */
    size_t used;
    hlm_status status;
    hlm_error *error;
} hlm_output;

/* "-" is standard output. Close the output even if opening fails. */
hlm_status hlm_output_open(hlm_output *output, const char *path, hlm_error *error);

/* Optional before closing: completes the file under its temporary name. */
hlm_status hlm_output_finish(hlm_output *output, hlm_status status);

/* Puts the file in place if `status` and all writes were HLM_OK, and otherwise discards it. */
hlm_status hlm_output_close(hlm_output *output, hlm_status status);

/* The same if the file's folder has moved, and is open as `folder`. AT_FDCWD goes by the path. */
hlm_status hlm_output_close_in(hlm_output *output, int folder, hlm_status status);

void hlm_put(hlm_output *output, const char *bytes, size_t count);

/* Fails the output if the number is not finite, as a conversion can make it. hlm_put_real does too.
 */
void hlm_expect_finite(hlm_output *output, double value);

/* Both write `separator`, unless it is 0, and then the number. */
void hlm_put_unsigned(hlm_output *output, char separator, uint64_t value);
void hlm_put_real(hlm_output *output, char separator, double value, char decimal_mark);

static inline void hlm_put_text(hlm_output *output, const char *text) {
    hlm_put(output, text, strlen(text));
}

#endif
