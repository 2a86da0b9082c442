#include "incremental/lists.h"

#include <stdlib.h>
#include <string.h>

static uint64_t key_of(const void *item) {
    return *(const uint64_t *)item;
}

bool hlm_registry_reserve(hlm_registry *registry, int64_t more) {
    return more < INT32_MAX - registry->all.count && hlm_list_reserve(&registry->all, more) &&
           hlm_id_map_reserve(&registry->places, registry->all.count + more);
}

void hlm_registry_add(hlm_registry *registry, void *item) {
    hlm_id_map_insert(&registry->places, key_of(item), (int32_t)registry->all.count);
    hlm_list_append(&registry->all, item);
}

void hlm_registry_remove(hlm_registry *registry, const void *item) {
    const int32_t place = hlm_id_map_remove(&registry->places, key_of(item));
    void *last = registry->all.items[--registry->all.count];
    if (last == item) return;
    registry->all.items[place] = last;
    hlm_id_map_remove(&registry->places, key_of(last));
    hlm_id_map_insert(&registry->places, key_of(last), place);
}

void *hlm_registry_find(const hlm_registry *registry, uint64_t key) {
    const int32_t place = hlm_id_map_find(&registry->places, key);
    return place == HLM_NONE ? NULL : registry->all.items[place];
}

void hlm_registry_release(hlm_registry *registry) {
    free(registry->all.items);
    hlm_id_map_release(&registry->places);
}

/* Follows the bytes that it describes. */
typedef struct {
    void *memory;
    size_t size;
} entry;

bool hlm_journal_note(hlm_journal *journal, void *memory, size_t size) {
    const entry noted = {memory, size};
    const int64_t used = journal->used + (int64_t)(size + sizeof noted);
    if (!hlm_reserve(&journal->bytes, &journal->capacity, used, 1)) return false;
    memcpy(journal->bytes + journal->used, memory, size);
    memcpy(journal->bytes + journal->used + size, &noted, sizeof noted);
    journal->used = used;
    return true;
}

void hlm_journal_restore(const hlm_journal *journal) {
    for (int64_t end = journal->used; end > 0;) {
        entry noted;
        memcpy(&noted, journal->bytes + end - sizeof noted, sizeof noted);
        end -= (int64_t)(noted.size + sizeof noted);
        memcpy(noted.memory, journal->bytes + end, noted.size);
    }
}
