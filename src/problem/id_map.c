#include "problem/id_map.h"

#include <stdlib.h>
#include <string.h>

enum { PROBE_STRIDE = 9 };

/* The slot that holds the id, or the free one where it belongs. Runs of eight consecutive ids, the
 * usual kind, share a cache line. */
static int64_t slot_of(const hlm_id_map *map, uint64_t id) {
    uint64_t hash = (id >> 3) * 0x9e3779b97f4a7c15U;
    hash = ((hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9U) >> 30;
    const uint64_t last = (uint64_t)map->slots - 1;
    uint64_t slot = ((hash << 3) + ((id + (hash >> 31)) & 7)) & last;
    while (map->indices[slot] != HLM_NONE && map->ids[slot] != id)
        slot = (slot + PROBE_STRIDE) & last;
    return (int64_t)slot;
}

bool hlm_id_map_reserve(hlm_id_map *map, int64_t count) {
    if (2 * count <= map->slots) return true;
    hlm_id_map grown = {.slots = 16};
    while (grown.slots < 2 * count) grown.slots *= 2;
    grown.ids = malloc((size_t)grown.slots * sizeof *grown.ids);
    grown.indices = malloc((size_t)grown.slots * sizeof *grown.indices);
    if (!grown.ids || !grown.indices) {
        hlm_id_map_release(&grown);
        return false;
    }
    memset(grown.indices, 0xff, (size_t)grown.slots * sizeof *grown.indices);
    for (int64_t slot = 0; slot < map->slots; slot++)
        if (map->indices[slot] != HLM_NONE)
            hlm_id_map_insert(&grown, map->ids[slot], map->indices[slot]);
    hlm_id_map_release(map);
    *map = grown;
    return true;
}

bool hlm_id_map_insert(hlm_id_map *map, uint64_t id, int32_t index) {
    const int64_t slot = slot_of(map, id);
    if (map->indices[slot] != HLM_NONE) return false;
    map->ids[slot] = id;
    map->indices[slot] = index;
    return true;
}

void hlm_id_map_undo(hlm_id_map *map, uint64_t id) {
    map->indices[slot_of(map, id)] = HLM_NONE;
}

int32_t hlm_id_map_remove(hlm_id_map *map, uint64_t id) {
    int64_t slot = slot_of(map, id);
    const int32_t removed = map->indices[slot];
    map->indices[slot] = HLM_NONE;
    /* The entries that follow may have passed over this slot. */
    while (map->indices[slot = (slot + PROBE_STRIDE) & (map->slots - 1)] != HLM_NONE) {
        const int32_t index = map->indices[slot];
        map->indices[slot] = HLM_NONE;
        hlm_id_map_insert(map, map->ids[slot], index);
    }
    return removed;
}

int32_t hlm_id_map_find(const hlm_id_map *map, uint64_t id) {
    return map->slots ? map->indices[slot_of(map, id)] : HLM_NONE;
}

void hlm_id_map_release(hlm_id_map *map) {
    free(map->ids);
    free(map->indices);
    *map = (hlm_id_map){0};
}
