#include "io/colmap_fields.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/system.h"

static hlm_status read_and_report(void *fields, hlm_bytes *to, hlm_error *error) {
    hlm_colmap_fields *in = fields;
    hlm_colmap_progress *progress = in->progress;
    const int64_t before = in->input.position;
    HLM_TRY(hlm_input_read(&in->input, to, error));
    progress->bytes += in->input.position - before;
    if (progress->problem->on_read)
        progress->problem->on_read(progress->problem->read_user, progress->bytes, progress->total);
    return HLM_OK;
}

/* Not hlm_input_open, to which a count of 35,615 records would look like gzip. */
static hlm_status open_binary(hlm_input *input, const char *path, hlm_error *error) {
    input->name = hlm_shown_path(path, path);
    input->file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    input->owns_file = input->file >= 0;
    struct stat about;
    if (!input->owns_file || fstat(input->file, &about) != 0)
        return hlm_fail_errno(error, HLM_BAD_INPUT, input->name, "open", "check its permissions");
    input->total = about.st_size;
    input->buffer = malloc(HLM_TRANSFER_BYTES);
    return input->buffer ? HLM_OK : HLM_FAIL_MEMORY(error);
}

void hlm_fields_open(hlm_colmap_fields *in) {
    in->status = (in->binary ? open_binary : hlm_input_open)(&in->input, in->path, in->error);
    in->progress->bytes += in->input.position;
    in->scanner = (hlm_scanner){
        .name = in->input.name, .read = read_and_report, .source = in, .error = in->error};
}

void hlm_fields_close(hlm_colmap_fields *in) {
    hlm_scanner_release(&in->scanner);
    hlm_input_close(&in->input);
}

int64_t hlm_fields_place(const hlm_colmap_fields *in) {
    return in->binary ? in->offset : in->scanner.line;
}

void hlm_fields_refuse(hlm_colmap_fields *in, const char *format, ...) {
    if (in->status != HLM_OK) return;
    hlm_error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    in->status = hlm_colmap_refuse(in->error, in->path, in->binary,
                                   in->binary ? in->field_offset : in->scanner.line, message.text);
}

/* ---- Binary ---- */

static bool refill(hlm_colmap_fields *in, const char *what) {
    hlm_bytes room = {in->input.buffer, HLM_TRANSFER_BYTES};
    in->status = read_and_report(in, &room, in->error);
    in->input.stored = (hlm_bytes){in->input.buffer, HLM_TRANSFER_BYTES - room.left};
    if (in->input.stored.left == 0)
        hlm_fields_refuse(in, "the file ends early, within %s; copy or export the model again",
                          what);
    return in->status == HLM_OK;
}

/* Little-endian, whatever the host is. */
static uint64_t take_bytes(hlm_colmap_fields *in, int32_t bytes, const char *what) {
    hlm_bytes *stored = &in->input.stored;
    uint64_t value = 0;
    in->field_offset = in->offset;
    in->offset += bytes;
    for (int32_t done = 0; done < bytes;) {
        if (stored->left == 0 && !refill(in, what)) return 0;
        const int32_t part = (int32_t)HLM_MIN(stored->left, (size_t)(bytes - done));
        for (int32_t i = 0; i < part; i++)
            value |= (uint64_t)(uint8_t)stored->at[i] << 8 * (done + i);
        stored->at += part, stored->left -= (size_t)part, done += part;
    }
    return value;
}

/* ---- Either flavour ---- */

static bool line_goes_on(hlm_colmap_fields *in, const char *what) {
    if (hlm_scan_has_field(&in->scanner)) return true;
    hlm_fields_refuse(in, "the line ends before %s; complete it, or export the model again", what);
    return false;
}

uint64_t hlm_field_unsigned(hlm_colmap_fields *in, int32_t bytes, const char *what) {
    if (in->status != HLM_OK) return 0;
    if (in->binary) return take_bytes(in, bytes, what);
    if (!line_goes_on(in, what)) return 0;
    const uint64_t most = UINT64_MAX >> (64 - 8 * bytes);
    const char *start = in->scanner.at;
    uint64_t value = 0;
    if (hlm_scan_unsigned(&in->scanner, 1, &value) == 1 && value <= most) return value;
    in->scanner.at = start;
    const hlm_quote quote = hlm_quote_word(hlm_scan_word(&in->scanner));
    hlm_fields_refuse(in, "\"%s\" is not %s; write a whole number from 0 to %" PRIu64, quote.text,
                      what, most);
    return 0;
}

void hlm_field_reals(hlm_colmap_fields *in, int32_t count, double *values, const char *what) {
    memset(values, 0, (size_t)count * sizeof *values);
    if (in->status != HLM_OK) return;
    if (!in->binary) {
        if (hlm_scan_reals(&in->scanner, count, values) < count && line_goes_on(in, what))
            in->status = hlm_scan_refuse_real(&in->scanner);
        return;
    }
    for (int32_t i = 0; i < count && in->status == HLM_OK; i++) {
        const uint64_t bits = take_bytes(in, sizeof bits, what);
        memcpy(values + i, &bits, sizeof bits);
        if (!isfinite(values[i]))
            hlm_fields_refuse(in, "%s is not finite; correct the model", what);
    }
}

uint64_t hlm_field_point_id(hlm_colmap_fields *in) {
    if (in->status == HLM_OK && !in->binary && hlm_scan_has_field(&in->scanner)) {
        const char *at = in->scanner.at;
        if (at[0] == '-' && at[1] == '1' && (hlm_is_blank(at[2]) || hlm_is_line_end(at[2]))) {
            in->scanner.at += 2;
            return HLM_COLMAP_NO_POINT;
        }
    }
    return hlm_field_unsigned(in, 8, "a keypoint's point id");
}

int32_t hlm_field_choice(hlm_colmap_fields *in, const char *const *names, int32_t count,
                         const char *what) {
    if (in->status != HLM_OK || (!in->binary && !line_goes_on(in, what))) return 0;
    hlm_quote quote;
    if (in->binary) {
        const int32_t index = (int32_t)take_bytes(in, 4, what);
        if (index >= 0 && index < count) return index;
        (void)snprintf(quote.text, sizeof quote.text, "%d", index);
    } else {
        quote = hlm_quote_word(hlm_scan_word(&in->scanner));
        for (int32_t index = 0; index < count; index++)
            if (strcmp(quote.text, names[index]) == 0) return index;
    }
    hlm_fields_refuse(in, "\"%s\" is not %s that Helmert knows; use one such as %s", quote.text,
                      what, names[0]);
    return 0;
}

static void append_letter(hlm_colmap_fields *in, hlm_colmap_model *model, char letter) {
    if (in->status == HLM_OK && !HLM_APPEND(model->names, letter))
        in->status = HLM_FAIL_MEMORY(in->error);
}

void hlm_field_name(hlm_colmap_fields *in, hlm_colmap_model *model) {
    for (char letter = 1; in->binary && letter && in->status == HLM_OK;) {
        letter = (char)take_bytes(in, 1, "an image's name");
        append_letter(in, model, letter);
    }
    if (in->binary || in->status != HLM_OK) return;
    const char *start = in->scanner.at + strspn(in->scanner.at, " \t");
    const char *end = hlm_scan_finish_line(&in->scanner);
    while (end > start && hlm_is_blank(end[-1])) end--;
    for (; start < end; start++) {
        if (!*start) hlm_fields_refuse(in, "the image's name holds a NUL byte; correct it");
        append_letter(in, model, *start);
    }
    append_letter(in, model, '\0');
    if (in->status == HLM_OK && !hlm_scan_line(&in->scanner)) in->status = in->scanner.status;
}

uint64_t hlm_field_count(hlm_colmap_fields *in, int32_t bytes, int32_t item_bytes,
                         const char *what) {
    const uint64_t count = hlm_field_unsigned(in, bytes, what);
    const int64_t left = HLM_MAX(in->input.total - in->offset, 0);
    if (!in->binary || count <= (uint64_t)(left / item_bytes)) return count;
    hlm_fields_refuse(
        in,
        "%s is %" PRIu64 ", more than the remaining %" PRId64
        " bytes can hold; the file is cut short or damaged, so copy or export the model again",
        what, count, left);
    return 0;
}

uint64_t hlm_fields_begin_list(hlm_colmap_fields *in, int32_t item_bytes, const char *what) {
    return in->binary ? hlm_field_count(in, 8, item_bytes, what) : 0;
}

/* An image's empty second line may be missing at the end of the file. */
static bool has_field(hlm_colmap_fields *in) {
    return in->scanner.line_start && hlm_scan_has_field(&in->scanner);
}

bool hlm_fields_next_item(hlm_colmap_fields *in, uint64_t *left) {
    return in->status == HLM_OK && (in->binary ? (*left)-- > 0 : has_field(in));
}

bool hlm_fields_next_record(hlm_colmap_fields *in, uint64_t *left) {
    if (hlm_fields_next_item(in, left)) {
        if (in->binary) return true;
        const hlm_quote quote = hlm_quote_word(hlm_scan_word(&in->scanner));
        hlm_fields_refuse(in,
                          "\"%s\" follows the record's last field; check the record's counts, or "
                          "its camera model",
                          quote.text);
    }
    in->field_offset = in->offset;
    if (in->binary && in->offset < in->input.total)
        hlm_fields_refuse(in, "more bytes follow the last record; export the model again");
    if (in->binary || in->status != HLM_OK) return false;
    while (hlm_scan_line(&in->scanner))
        if (has_field(in)) return true;
    in->status = in->scanner.status;
    return false;
}
