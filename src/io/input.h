/* The bytes of a file or of standard input, decompressed if its first bytes call for that. */
#ifndef HLM_IO_INPUT_H
#define HLM_IO_INPUT_H

#include "base/error.h"
#include "io/codec.h"

/* Compressed data may grow to this many bytes, and to that many times its own size on top. */
enum { HLM_FREE_EXPANSION = 256 << 20, HLM_MAX_EXPANSION_RATIO = 200 };

typedef struct {
    const char *name;        /* for messages */
    int64_t position, total; /* in the file as it is stored; the total is 0 if it is not known */
    int64_t expanded;
    int file;
    bool owns_file, at_end;
    hlm_codec codec;
    char *buffer;
    hlm_bytes stored; /* read from the file, and not yet passed on */
} hlm_input;

/* Close the input even if opening fails. */
hlm_status hlm_input_open(hlm_input *input, const char *path, hlm_error *error);
void hlm_input_close(hlm_input *input);

/* Fills some of `to` and advances it. It stays as it was only at the end of the file. */
hlm_status hlm_input_read(hlm_input *input, hlm_bytes *to, hlm_error *error);

#endif
