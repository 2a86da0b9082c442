/* What a file's name says of its format. */
#include <helmert_private.h>
#include <string.h>

#include "io/scanner.h"

bool hlm_has_ending(const char *path, const char *ending) {
    const char *at = strrchr(path, '.');
    if (!at || (strcmp(at, ".gz") != 0 && strcmp(at, ".bz2") != 0)) at = path + strlen(path);
    const size_t length = strlen(ending);
    return (size_t)(at - path) >= length && hlm_begins_in_any_case(at - length, ending);
}

const char *hlm_customary_format(const char *path) {
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0) return NULL;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!strchr(name, '.')) return "colmap";
    if (hlm_has_ending(name, ".graph")) return "toro";
    if (hlm_has_ending(name, ".txt")) return "bal";
    return hlm_has_ending(name, ".out") ? "bundler" : NULL;
}
