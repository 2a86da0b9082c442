#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decimal.h"
#include "io/system.h"

enum { MAX_LINKS = 40, MAX_TEMPORARY_NAMES = 10000, TEMPORARY_NAME_BYTES = 64 };

static hlm_status cannot_create(const hlm_output *output) {
    return hlm_fail_errno(output->error, HLM_UNAVAILABLE, output->name, "write",
                          "name a writable file in a writable folder");
}

static hlm_status cannot_write(const hlm_output *output) {
    return hlm_fail_errno(output->error, HLM_UNAVAILABLE, output->name, "write",
                          errno == EPIPE ? "keep the pipe's reader running"
                                         : "free some space, or write somewhere else");
}

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool has_suffix(const char *text, const char *suffix) {
    const size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

/* Including the last slash. */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Finds the name to replace, which need not exist, so that a link stays a link. */
static hlm_status follow_links(hlm_output *output, const char *path) {
    output->target = strdup(path);
    for (int32_t links = 0; output->target && links < MAX_LINKS; links++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(output->target, link, sizeof link);
        if (length <= 0) break;
        const size_t kept = link[0] == '/' ? 0 : folder_length(output->target);
        char *followed = realloc(output->target, kept + (size_t)length + 1);
        if (!followed) return HLM_FAIL_MEMORY(output->error);
        memcpy(followed + kept, link, (size_t)length);
        followed[kept + (size_t)length] = '\0';
        output->target = followed;
    }
    return output->target ? HLM_OK : HLM_FAIL_MEMORY(output->error);
}

/* Beside the target, since a rename cannot cross file systems. `old` is NULL for a new file. */
static hlm_status create_temporary(hlm_output *output, const struct stat *old) {
    const size_t folder = folder_length(output->target);
    output->temporary = malloc(folder + TEMPORARY_NAME_BYTES);
    if (!output->temporary) return HLM_FAIL_MEMORY(output->error);
    memcpy(output->temporary, output->target, folder);
    for (int32_t attempt = 0; attempt < MAX_TEMPORARY_NAMES; attempt++) {
        (void)snprintf(output->temporary + folder, TEMPORARY_NAME_BYTES, ".helmert-%ld-%d.tmp",
                       (long)getpid(), attempt);
        output->file =
            open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        if (output->file >= 0 || errno != EEXIST) break;
    }
    if (output->file < 0) return cannot_create(output);
    output->owns_file = true;
    if (old) hlm_copy_permissions(output->file, old);
    return HLM_OK;
}

/* Such a name stands for a file that is already open, which a rename would leave behind. */
static bool names_a_descriptor(const char *path) {
    return has_prefix(path, "/dev/fd/") || has_prefix(path, "/proc/self/fd/") ||
           strcmp(path, "/dev/stderr") == 0;
}

static hlm_status open_file(hlm_output *output, const char *path) {
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        (void)fflush(stdout); /* what the caller printed comes first */
        output->file = STDOUT_FILENO;
        return HLM_OK;
    }
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT) return cannot_create(output);
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
        output->file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
        output->owns_file = output->file >= 0;
        return output->owns_file ? HLM_OK : cannot_create(output);
    }
    if (exists && access(path, W_OK) != 0) return cannot_create(output);
    HLM_TRY(follow_links(output, path));
    return create_temporary(output, exists ? &old : NULL);
}

hlm_status hlm_output_open(hlm_output *output, const char *path, hlm_error *error) {
    *output = (hlm_output){
        .name = hlm_shown_path(path, "standard output"), .codec.compressing = true, .error = error};
    if (has_suffix(path, ".gz")) output->codec.compression = HLM_GZIP;
    if (has_suffix(path, ".bz2")) output->codec.compression = HLM_BZIP2;
    output->buffer = malloc((size_t)HLM_TRANSFER_BYTES << (output->codec.compression != HLM_PLAIN));
    return output->buffer ? open_file(output, path) : HLM_FAIL_MEMORY(error);
}

static hlm_status write_buffer(hlm_output *output, bool last) {
    hlm_bytes text = {output->buffer, output->used};
    if (output->codec.compression == HLM_PLAIN)
        return hlm_write_all(output->file, text.at, text.left) ? HLM_OK : cannot_write(output);
    char *packed = output->buffer + HLM_TRANSFER_BYTES;
    hlm_codec_result result = HLM_CODEC_MORE;
    while (last ? result != HLM_CODEC_END : text.left > 0) {
        hlm_bytes room = {packed, HLM_TRANSFER_BYTES};
        result = hlm_codec_step(&output->codec, &text, &room, last);
        if (result != HLM_CODEC_MORE && result != HLM_CODEC_END)
            return HLM_FAIL_MEMORY(output->error); /* all that a compressor can lack */
        if (!hlm_write_all(output->file, packed, HLM_TRANSFER_BYTES - room.left))
            return cannot_write(output);
    }
    return HLM_OK;
}

static void flush(hlm_output *output) {
    if (output->status == HLM_OK) output->status = write_buffer(output, false);
    output->used = 0;
}

hlm_status hlm_output_finish(hlm_output *output, hlm_status status) {
    if (status == HLM_OK) status = output->status;
    if (output->finished) return status;
    if (status == HLM_OK) status = write_buffer(output, true);
    if (output->owns_file && close(output->file) != 0 && status == HLM_OK)
        status = cannot_write(output);
    output->finished = true, output->status = status;
    return status;
}

hlm_status hlm_output_close(hlm_output *output, hlm_status status) {
    return hlm_output_close_in(output, AT_FDCWD, status);
}

hlm_status hlm_output_close_in(hlm_output *output, int folder, hlm_status status) {
    status = hlm_output_finish(output, status);
    if (output->owns_file && output->temporary) {
        const size_t skipped = folder == AT_FDCWD ? 0 : folder_length(output->target);
        const char *temporary = output->temporary + skipped, *target = output->target + skipped;
        if (status == HLM_OK && renameat(folder, temporary, folder, target) != 0)
            status = cannot_create(output);
        if (status != HLM_OK) (void)unlinkat(folder, temporary, 0);
    }
    hlm_codec_release(&output->codec);
    free(output->buffer);
    free(output->target);
    free(output->temporary);
    return status;
}

void hlm_put(hlm_output *output, const char *bytes, size_t count) {
    while (count > 0) {
        if (output->used == HLM_TRANSFER_BYTES) flush(output);
        const size_t part = HLM_MIN(count, HLM_TRANSFER_BYTES - output->used);
        memcpy(output->buffer + output->used, bytes, part);
        output->used += part, bytes += part, count -= part;
    }
}

static char *begin_number(hlm_output *output, char separator) {
    if (HLM_TRANSFER_BYTES - output->used <= HLM_NUMBER_BYTES) flush(output);
    output->buffer[output->used] = separator;
    return output->buffer + output->used + (separator != 0);
}

void hlm_put_unsigned(hlm_output *output, char separator, uint64_t value) {
    const char *end = hlm_print_unsigned(begin_number(output, separator), value);
    output->used = (size_t)(end - output->buffer);
}

void hlm_expect_finite(hlm_output *output, double value) {
    if (isfinite(value) || output->status != HLM_OK) return;
    output->status = HLM_FAIL(output->error, HLM_BAD_INPUT,
                              "%s: a number overflows in this format; scale the problem down, or "
                              "write another format",
                              output->name);
}

void hlm_put_real(hlm_output *output, char separator, double value, char decimal_mark) {
    hlm_expect_finite(output, value);
    const char *end = hlm_print_real(begin_number(output, separator), value, decimal_mark);
    output->used = (size_t)(end - output->buffer);
}
