/* Variables as the user names them. A bundle has pose:N, intrinsics:N, sensor:N, and N for a point,
 * all by the file's own numbers. */
#ifndef HLM_CLI_IDS_H
#define HLM_CLI_IDS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    const char *kind; /* NULL outside a bundle */
    uint64_t number;
} id_name;

id_name name_of_id(uint64_t id, bool in_bundle);
void print_id(FILE *stream, uint64_t id, bool in_bundle);

/* Returns what follows the id, or NULL if there is none. */
const char *parse_id(const char *text, bool in_bundle, uint64_t *id);

#endif
