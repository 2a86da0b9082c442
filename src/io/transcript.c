#include "io/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/system.h"

struct hlm_piece {
    struct hlm_piece *next;
    size_t size;
    int64_t offset; /* in the file, or HLM_NONE if the bytes follow */
    char bytes[];
};

static bool create_file(hlm_transcript *transcript) {
    const char *folder = secure_getenv("TMPDIR");
    if (!folder || !*folder) folder = "/var/tmp"; /* /tmp is often memory */
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/helmert-XXXXXX", folder) >= PATH_MAX) return false;
    transcript->file = mkostemp(path, O_CLOEXEC);
    transcript->has_file = transcript->file >= 0;
    if (transcript->has_file) (void)unlink(path);
    return transcript->has_file;
}

static bool store_in_file(hlm_transcript *transcript, const char *bytes, size_t count) {
    if (transcript->bytes_in_memory < HLM_TRANSCRIPT_MEMORY || transcript->file_failed)
        return false;
    transcript->file_failed = (!transcript->has_file && !create_file(transcript)) ||
                              !hlm_write_all(transcript->file, bytes, count);
    return !transcript->file_failed;
}

bool hlm_transcript_append(hlm_transcript *transcript, const char *bytes, size_t count) {
    if (count == 0) return true;
    const bool in_file = store_in_file(transcript, bytes, count);
    struct hlm_piece *piece =
        hlm_arena_take(&transcript->arena, 1, sizeof *piece + (in_file ? 0 : count));
    if (!piece) return false;
    *piece = (struct hlm_piece){NULL, count, in_file ? transcript->bytes_in_file : HLM_NONE};
    if (!in_file) memcpy(piece->bytes, bytes, count);
    *(in_file ? &transcript->bytes_in_file : &transcript->bytes_in_memory) += (int64_t)count;
    *(transcript->last ? &transcript->last->next : &transcript->first) = piece;
    transcript->last = piece;
    return true;
}

void hlm_transcript_release(hlm_transcript *transcript) {
    hlm_arena_release(&transcript->arena);
    if (transcript->has_file) (void)close(transcript->file);
    *transcript = (hlm_transcript){0};
}

hlm_replay hlm_transcript_replay(const hlm_transcript *transcript) {
    return (hlm_replay){.file = transcript->file, .piece = transcript->first};
}

hlm_status hlm_replay_read(void *replay, hlm_bytes *to, hlm_error *error) {
    hlm_replay *place = replay;
    const struct hlm_piece *piece = place->piece;
    if (!piece) return HLM_OK;
    const size_t count = HLM_MIN(to->left, piece->size - place->done);
    errno = EIO; /* for a short read, which sets none */
    if (piece->offset == HLM_NONE)
        memcpy(to->at, piece->bytes + place->done, count);
    else if (pread(place->file, to->at, count, piece->offset + (off_t)place->done) !=
             (ssize_t)count)
        return hlm_fail_errno(error, HLM_UNAVAILABLE, "the temporary copy of the input", "read",
                              "set TMPDIR to a folder on a sound disk");
    to->at += count, to->left -= count, place->done += count;
    if (place->done == piece->size) place->piece = piece->next, place->done = 0;
    return HLM_OK;
}

hlm_status hlm_transcript_read_ahead(hlm_transcript *transcript, hlm_scanner *scanner) {
    if (scanner->drained) return HLM_OK;
    const struct hlm_piece *last_scanned = transcript->last;
    char *scratch = malloc(HLM_TRANSFER_BYTES);
    hlm_status status = scratch ? HLM_OK : HLM_FAIL_MEMORY(scanner->error);
    for (hlm_bytes room = {0}; status == HLM_OK && room.at != scratch;) {
        room = (hlm_bytes){scratch, HLM_TRANSFER_BYTES};
        status = scanner->read(scanner->source, &room, scanner->error);
    }
    free(scratch);
    transcript->unscanned = (hlm_replay){.file = transcript->file, .piece = last_scanned->next};
    scanner->read = hlm_replay_read, scanner->source = &transcript->unscanned;
    return status;
}
