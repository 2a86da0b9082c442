#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The length of the UTF-8 sequence that `text` begins with, or 0 if it is not a valid one. */
static int sequence_length(const unsigned char *text) {
    if (text[0] < 0x80) return 1;
    if (text[0] < 0xc2 || text[0] > 0xf4) return 0;
    const int length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

static void put_string(FILE *stream, const char *text) {
    (void)fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int length = sequence_length(at);
        if (length == 0)
            (void)fputs("\\ufffd", stream);
        else if (*at == '"' || *at == '\\')
            (void)fprintf(stream, "\\%c", *at);
        else if (*at < ' ')
            (void)fprintf(stream, "\\u%04x", *at);
        else
            (void)fwrite(at, 1, (size_t)length, stream);
        at += length ? length : 1;
    }
    (void)fputc('"', stream);
}

static void put_key(json_writer *json, const char *key) {
    if (json->needs_comma) (void)fputs(", ", json->stream);
    json->needs_comma = true;
    if (!key) return;
    put_string(json->stream, key);
    (void)fputs(": ", json->stream);
}

static void put_literal(json_writer *json, const char *key, const char *literal) {
    put_key(json, key);
    (void)fputs(literal, json->stream);
}

void json_open(json_writer *json, const char *key) {
    put_key(json, key);
    (void)fputc('{', json->stream);
    json->depth++;
    json->needs_comma = false;
}

void json_close(json_writer *json) {
    (void)fputs(--json->depth ? "}" : "}\n", json->stream);
    json->needs_comma = true;
}

void json_open_list(json_writer *json, const char *key) {
    put_literal(json, key, "[");
    json->needs_comma = false;
}

void json_close_list(json_writer *json) {
    (void)fputc(']', json->stream);
    json->needs_comma = true;
}

void json_text(json_writer *json, const char *key, const char *text) {
    put_literal(json, key, text ? "" : "null");
    if (text) put_string(json->stream, text);
}

/* The command never leaves the C locale. */
void json_real(json_writer *json, const char *key, double value) {
    char text[32] = "null";
    for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    put_literal(json, key, text);
}

void json_integer(json_writer *json, const char *key, int64_t value) {
    put_key(json, key);
    (void)fprintf(json->stream, "%" PRId64, value);
}

void json_id(json_writer *json, const char *key, uint64_t id) {
    put_key(json, key);
    (void)fprintf(json->stream, "%" PRIu64, id);
}

void json_boolean(json_writer *json, const char *key, bool value) {
    put_literal(json, key, value ? "true" : "false");
}
