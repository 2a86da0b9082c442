/* The page's data: JSON that is safe inside a script element, with arrays in base 64. */
#ifndef HLM_REPORT_DATA_H
#define HLM_REPORT_DATA_H

#include "io/output.h"

typedef struct {
    hlm_output output;
    bool needs_comma;
} hlm_data;

/* The page up to its data, which the build makes from the folder `page`. */
extern const char hlm_page_head[];

/* `bracket` is that of an object or a list. The items of a list have NULL for their key. */
void hlm_data_open(hlm_data *data, const char *key, char bracket);
void hlm_data_close(hlm_data *data, char bracket);

/* NULL, like a number that is not finite, becomes null. */
void hlm_data_text(hlm_data *data, const char *key, const char *text);
void hlm_data_number(hlm_data *data, const char *key, double value);

/* As text, since JavaScript's numbers are too short for it. */
void hlm_data_id(hlm_data *data, const char *key, uint64_t id);

/* The page takes the bytes as little-endian. */
void hlm_data_array(hlm_data *data, const char *key, const void *array, int64_t count, size_t size);

#endif
