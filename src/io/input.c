#include "io/input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/system.h"

enum { SIGNATURE_BYTES = 4 };

static const struct {
    const char *signature, *advice;
} UNREADABLE[] = {
    {"\xfd\x37\x7a\x58", "is compressed with xz; unpack it, or pipe it in through xzcat"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it, or pipe it in through zstdcat"},
    {"PK\x03\x04", "is a zip archive; unpack it"},
    {"\xff\xfe", "is UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", "is UTF-16 text; save it as UTF-8"},
};

static hlm_status read_file(hlm_input *input, hlm_bytes *to, hlm_error *error) {
    if (input->at_end) return HLM_OK;
    const int64_t count = hlm_read_some(input->file, to->at, to->left);
    if (count < 0)
        return hlm_fail_errno(error, HLM_BAD_INPUT, input->name, "read", "name a readable file");
    input->at_end = count == 0;
    input->position += count;
    to->at += count, to->left -= (size_t)count;
    return HLM_OK;
}

static bool begins_with(const hlm_bytes *bytes, const char *signature) {
    return bytes->left >= strlen(signature) && memcmp(bytes->at, signature, strlen(signature)) == 0;
}

static hlm_status find_compression(hlm_input *input, hlm_error *error) {
    hlm_bytes head = {input->buffer, SIGNATURE_BYTES};
    while (head.left > 0 && !input->at_end) HLM_TRY(read_file(input, &head, error));
    input->stored = (hlm_bytes){input->buffer, SIGNATURE_BYTES - head.left};
    if (begins_with(&input->stored, "\x1f\x8b")) input->codec.compression = HLM_GZIP;
    if (begins_with(&input->stored, "BZh")) input->codec.compression = HLM_BZIP2;
    for (int32_t i = 0; i < HLM_COUNT_OF(UNREADABLE); i++)
        if (begins_with(&input->stored, UNREADABLE[i].signature))
            return HLM_FAIL(error, HLM_BAD_INPUT, "%s: the file %s", input->name,
                            UNREADABLE[i].advice);
    return HLM_OK;
}

hlm_status hlm_input_open(hlm_input *input, const char *path, hlm_error *error) {
    *input = (hlm_input){.name = hlm_shown_path(path, "standard input"), .file = STDIN_FILENO};
    if (strcmp(path, "-") != 0) {
        input->file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
        if (input->file < 0)
            return hlm_fail_errno(error, HLM_BAD_INPUT, input->name, "open",
                                  "check the name and its permissions");
        input->owns_file = true;
    }
    struct stat about;
    if (fstat(input->file, &about) == 0 && S_ISREG(about.st_mode)) input->total = about.st_size;
    input->buffer = malloc(HLM_TRANSFER_BYTES);
    return input->buffer ? find_compression(input, error) : HLM_FAIL_MEMORY(error);
}

void hlm_input_close(hlm_input *input) {
    hlm_codec_release(&input->codec);
    free(input->buffer);
    if (input->owns_file) (void)close(input->file);
}

static hlm_status refuse_stream(const hlm_input *input, const char *fault, hlm_error *error) {
    return HLM_FAIL(error, HLM_BAD_INPUT, "%s: the %s data %s; copy or download the file again",
                    input->name, input->codec.compression == HLM_GZIP ? "gzip" : "bzip2", fault);
}

static hlm_status count_expansion(hlm_input *input, int64_t bytes, hlm_error *error) {
    input->expanded += bytes;
    const int64_t used = input->position - (int64_t)input->stored.left;
    if (input->expanded <= HLM_FREE_EXPANSION + HLM_MAX_EXPANSION_RATIO * used) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "%s: the data expands to over %d MB and %d times its size; if that is right, "
                    "unpack it, or pipe it in through %s",
                    input->name, HLM_FREE_EXPANSION >> 20, HLM_MAX_EXPANSION_RATIO,
                    input->codec.compression == HLM_GZIP ? "zcat" : "bzcat");
}

static hlm_status decompress(hlm_input *input, hlm_bytes *to, hlm_error *error) {
    hlm_bytes *stored = &input->stored;
    const char *start = to->at;
    while (to->at == start) {
        if (stored->left == 0) {
            hlm_bytes room = {input->buffer, HLM_TRANSFER_BYTES};
            HLM_TRY(read_file(input, &room, error));
            *stored = (hlm_bytes){input->buffer, HLM_TRANSFER_BYTES - room.left};
        }
        if (!input->codec.in_stream) {
            /* Another stream may follow, or the zeros that archivers pad with. */
            while (stored->left > 0 && *stored->at == 0) stored->at++, stored->left--;
            if (input->at_end && stored->left == 0) break;
            if (stored->left == 0) continue;
        }
        const hlm_codec_result result = hlm_codec_step(&input->codec, stored, to, false);
        if (result == HLM_CODEC_NO_MEMORY) return HLM_FAIL_MEMORY(error);
        if (result == HLM_CODEC_DAMAGED) return refuse_stream(input, "is damaged", error);
        if (result == HLM_CODEC_MORE && input->at_end && stored->left == 0 && to->at == start)
            return refuse_stream(input, "ends early", error);
    }
    return count_expansion(input, to->at - start, error);
}

hlm_status hlm_input_read(hlm_input *input, hlm_bytes *to, hlm_error *error) {
    if (input->codec.compression != HLM_PLAIN) return decompress(input, to, error);
    if (input->stored.left == 0) return read_file(input, to, error);
    for (; input->stored.left > 0 && to->left > 0; input->stored.left--, to->left--)
        *to->at++ = *input->stored.at++;
    return HLM_OK;
}
