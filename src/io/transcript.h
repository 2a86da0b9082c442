/* The text that was read, kept so that it can be written back whatever happens to its file.
 *
 * The first megabytes stay in memory. The rest goes to a temporary file with no name, or stays in
 * memory too where that cannot be had. A zeroed transcript is empty and ready. */
#ifndef HLM_IO_TRANSCRIPT_H
#define HLM_IO_TRANSCRIPT_H

#include "base/arena.h"
#include "base/error.h"
#include "io/scanner.h"

enum { HLM_TRANSCRIPT_MEMORY = 4 << 20 };

typedef struct {
    int file;
    const struct hlm_piece *piece;
    size_t done; /* of the piece */
} hlm_replay;

typedef struct {
    hlm_arena arena;
    struct hlm_piece *first, *last;
    int64_t bytes_in_memory, bytes_in_file;
    int file;
    bool has_file, file_failed;
    hlm_replay unscanned; /* what was read ahead */
} hlm_transcript;

/* Fails only for lack of memory. */
bool hlm_transcript_append(hlm_transcript *transcript, const char *bytes, size_t count);
void hlm_transcript_release(hlm_transcript *transcript);

hlm_replay hlm_transcript_replay(const hlm_transcript *transcript);

/* An hlm_text_source over an hlm_replay. */
hlm_status hlm_replay_read(void *replay, hlm_bytes *to, hlm_error *error);

/* Completes the transcript that the scanner's source is filling. The scanner goes on from that. */
hlm_status hlm_transcript_read_ahead(hlm_transcript *transcript, hlm_scanner *scanner);

#endif
