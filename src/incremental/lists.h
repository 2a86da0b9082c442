/* The incremental solver's containers. Zeroed ones are empty and ready. */
#ifndef HLM_INCREMENTAL_LISTS_H
#define HLM_INCREMENTAL_LISTS_H

#include "base/arena.h"
#include "problem/id_map.h"

typedef struct {
    void **items;
    int64_t count, capacity;
} hlm_list;

/* After this, `more` items can be appended. */
static inline bool hlm_list_reserve(hlm_list *list, int64_t more) {
    return list->count + more <= list->capacity ||
           hlm_reserve(&list->items, &list->capacity, list->count + more, sizeof(void *));
}

static inline void hlm_list_append(hlm_list *list, void *item) {
    list->items[list->count++] = item;
}

/* Items that come and go, by key. Each begins with its key, a uint64_t. */
typedef struct {
    hlm_list all; /* removing an item moves the last into its place */
    hlm_id_map places;
} hlm_registry;

/* After this, `more` items with new keys can be added. */
bool hlm_registry_reserve(hlm_registry *registry, int64_t more);
void hlm_registry_add(hlm_registry *registry, void *item);
void hlm_registry_remove(hlm_registry *registry, const void *item);
void *hlm_registry_find(const hlm_registry *registry, uint64_t key); /* or NULL */
void hlm_registry_release(hlm_registry *registry);

/* Earlier contents of memory. */
typedef struct {
    char *bytes;
    int64_t used, capacity;
} hlm_journal;

/* False if memory ran out. */
bool hlm_journal_note(hlm_journal *journal, void *memory, size_t size);

/* Puts everything back, the latest first. The notes stay, and more may follow. */
void hlm_journal_restore(const hlm_journal *journal);

#endif
