#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/decimal.h"

/* The number on the first line that begins with `label`, or `otherwise`. */
static int64_t number_in(const char *path, const char *label, int64_t otherwise) {
    FILE *file = fopen(path, "re");
    if (!file) return otherwise;
    const size_t length = strlen(label);
    uint64_t number = (uint64_t)otherwise;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, label, length) != 0) continue;
        if (!hlm_parse_unsigned(line + length + strspn(line + length, " "), &number))
            number = (uint64_t)otherwise;
        break;
    }
    (void)fclose(file);
    return (int64_t)HLM_MIN(number, INT64_MAX);
}

int64_t hlm_available_memory(void) {
    const int64_t system = number_in("/proc/meminfo", "MemAvailable:", INT64_MAX / 1024) * 1024;
    const int64_t group = number_in("/sys/fs/cgroup/memory.max", "", INT64_MAX) -
                          number_in("/sys/fs/cgroup/memory.stat", "anon ", 0);
    const int64_t old_group =
        number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", INT64_MAX) -
        number_in("/sys/fs/cgroup/memory/memory.stat", "total_rss ", 0);
    const int64_t least = HLM_MIN(system, HLM_MIN(group, old_group));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > (rlim_t)least) return least;
    return (int64_t)limit.rlim_cur;
}

bool hlm_arena_take_arrays(hlm_arena *arena, const hlm_array *arrays, int32_t count) {
    for (const hlm_array *array = arrays; array < arrays + count; array++) {
        void *memory = (void *)array->on_host;
        if (!memory) memory = hlm_arena_take(arena, (int64_t)array->bytes, 1);
        if (!memory) return false;
        if (array->zeroed) memset(memory, 0, array->bytes);
        memcpy(array->pointer, &memory, sizeof memory);
    }
    return true;
}
