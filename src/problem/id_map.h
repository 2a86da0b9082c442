/* From 64-bit labels to indices, by open addressing. A zeroed map is empty and ready. */
#ifndef HLM_PROBLEM_ID_MAP_H
#define HLM_PROBLEM_ID_MAP_H

#include "base/common.h"

typedef struct {
    uint64_t *ids;
    int32_t *indices; /* HLM_NONE in a free slot */
    int64_t slots;    /* a power of two */
} hlm_id_map;

/* Makes room for `count` entries in all, after which inserting them cannot fail. */
bool hlm_id_map_reserve(hlm_id_map *map, int64_t count);

/* Returns false, and changes nothing, if the id is already there. */
bool hlm_id_map_insert(hlm_id_map *map, uint64_t id, int32_t index);

/* Takes back an insertion. Later ones must have been taken back first. */
void hlm_id_map_undo(hlm_id_map *map, uint64_t id);

/* Removes an id that is there, and returns its index. */
int32_t hlm_id_map_remove(hlm_id_map *map, uint64_t id);

/* HLM_NONE if the id is not there. */
int32_t hlm_id_map_find(const hlm_id_map *map, uint64_t id);

void hlm_id_map_release(hlm_id_map *map);

#endif
