/* Prints one JSON object on one line. */
#ifndef HLM_CLI_JSON_H
#define HLM_CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set the stream and zero the rest. */
typedef struct {
    FILE *stream;
    int depth;
    bool needs_comma;
} json_writer;

/* Opens an object. The outermost, and the items of a list, have NULL for their key. */
void json_open(json_writer *json, const char *key);
void json_close(json_writer *json);

void json_open_list(json_writer *json, const char *key);
void json_close_list(json_writer *json);

/* Bytes that are not UTF-8 become U+FFFD. NULL, like a real that is not finite, becomes null. */
void json_text(json_writer *json, const char *key, const char *text);
void json_real(json_writer *json, const char *key, double value);
void json_integer(json_writer *json, const char *key, int64_t value);
void json_id(json_writer *json, const char *key, uint64_t id);
void json_boolean(json_writer *json, const char *key, bool value);

#endif
