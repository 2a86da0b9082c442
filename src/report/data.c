#include "report/data.h"

#include <math.h>
#include <stdio.h>

static void put_char(hlm_data *data, char c) {
    hlm_put(&data->output, &c, 1);
}

/* Without a "<", no text can end the script element. The browser replaces what is not UTF-8. */
static void put_string(hlm_data *data, const char *text) {
    put_char(data, '"');
    for (; *text; text++) {
        char escape[8];
        if ((unsigned char)*text >= ' ' && !strchr("\"\\<", *text)) {
            put_char(data, *text);
        } else {
            (void)snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)*text);
            hlm_put_text(&data->output, escape);
        }
    }
    put_char(data, '"');
}

static void put_key(hlm_data *data, const char *key) {
    if (data->needs_comma) put_char(data, ',');
    data->needs_comma = true;
    if (!key) return;
    put_string(data, key);
    put_char(data, ':');
}

void hlm_data_open(hlm_data *data, const char *key, char bracket) {
    put_key(data, key);
    put_char(data, bracket);
    data->needs_comma = false;
}

void hlm_data_close(hlm_data *data, char bracket) {
    put_char(data, bracket);
    data->needs_comma = true;
}

void hlm_data_text(hlm_data *data, const char *key, const char *text) {
    put_key(data, key);
    if (text)
        put_string(data, text);
    else
        hlm_put_text(&data->output, "null");
}

void hlm_data_number(hlm_data *data, const char *key, double value) {
    put_key(data, key);
    if (isfinite(value))
        hlm_put_real(&data->output, 0, value, '.');
    else
        hlm_put_text(&data->output, "null");
}

void hlm_data_id(hlm_data *data, const char *key, uint64_t id) {
    put_key(data, key);
    hlm_put_unsigned(&data->output, '"', id);
    put_char(data, '"');
}

void hlm_data_array(hlm_data *data, const char *key, const void *array, int64_t count,
                    size_t size) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *bytes = array;
    const size_t length = (size_t)count * size;
    put_key(data, key);
    put_char(data, '"');
    for (size_t at = 0; at < length; at += 3) {
        const size_t taken = HLM_MIN(length - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < taken; i++) bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char four[] = "====";
        for (size_t i = 0; i <= taken; i++) four[i] = DIGITS[bits >> (18 - 6 * i) & 63];
        hlm_put(&data->output, four, 4);
    }
    put_char(data, '"');
}
