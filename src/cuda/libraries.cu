#include "cuda/libraries.cuh"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

namespace {

struct search {
    const char *name; /* of the file */
    void *found;
    hlm_error fault; /* why a file that was there did not load */
};

bool try_file(search *s, const char *path) {
    s->found = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const char *fault = s->found ? nullptr : dlerror();
    /* The loader names the file that it misses, which may be a dependency. */
    const bool absent = fault && !strchr(path, '/') && strncmp(fault, path, strlen(path)) == 0;
    if (fault && !absent) hlm_error_set(&s->fault, "%s", fault);
    return s->found;
}

/* `below` is a pattern, and the first `length` bytes of `root` are not. */
bool try_below(search *s, const char *root, size_t length, const char *below) {
    char pattern[2 * PATH_MAX];
    if (length == 0 || length >= PATH_MAX / 2 || root[0] != '/') return false;
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        if (strchr("\\*?[", root[i])) pattern[used++] = '\\';
        pattern[used++] = root[i];
    }
    (void)snprintf(pattern + used, sizeof pattern - used, "/%s/%s", below, s->name);
    glob_t files = {};
    if (glob(pattern, 0, nullptr, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc && !try_file(s, files.gl_pathv[i]);) i++;
    globfree(&files);
    return s->found;
}

/* Where conda, pip and CUDA's toolkit put libraries. */
bool try_prefix(search *s, const char *prefix) {
    for (const char *below : {"lib", "lib64", "lib*/python3*/*-packages/nvidia/cu13/lib"})
        if (prefix && try_below(s, prefix, strlen(prefix), below)) return true;
    return false;
}

/* In the Python package, the plug-in lies two folders below the other packages. */
bool try_beside_package(search *s) {
    Dl_info self;
    const char *name = dladdr((void *)try_beside_package, &self) ? self.dli_fname : "";
    const char *slash = strrchr(name, '/');
    return slash && try_below(s, name, (size_t)(slash - name), "../../nvidia/cu13/lib");
}

bool try_python_on_path(search *s) {
    for (const char *folder = secure_getenv("PATH"); folder && *folder;) {
        const int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s/python3", length, folder);
        if (folder[0] == '/' && access(path, X_OK) == 0) {
            (void)snprintf(path, sizeof path, "%.*s/..", length, folder);
            return try_prefix(s, path);
        }
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool try_python_path(search *s) {
    for (const char *folder = secure_getenv("PYTHONPATH"); folder && *folder;) {
        const size_t length = strcspn(folder, ":");
        if (try_below(s, folder, length, "nvidia/cu13/lib")) return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool try_home(search *s) {
    const char *home = secure_getenv("HOME");
    return home &&
           try_below(s, home, strlen(home), ".local/lib/python3*/site-packages/nvidia/cu13/lib");
}

} // namespace

/* A place holds only one version, so `names` are tried in each before the next. */
void *hlm_find_library(std::initializer_list<const char *> names, const char *pattern,
                       hlm_error *fault) {
    search s = {pattern, nullptr, {""}};
    for (const char *name : names)
        if (try_file(&s, name)) return s.found;
    if (try_beside_package(&s) || try_prefix(&s, secure_getenv("VIRTUAL_ENV")) ||
        try_prefix(&s, secure_getenv("CONDA_PREFIX")) || try_python_path(&s) ||
        try_python_on_path(&s) || try_home(&s) || try_prefix(&s, "/usr/local") ||
        try_prefix(&s, secure_getenv("CUDA_HOME")) || try_prefix(&s, "/usr/local/cuda"))
        return s.found;
    *fault = s.fault;
    return nullptr;
}

void *hlm_open_library_at(const char *given, const char *pattern, hlm_error *fault) {
    char path[PATH_MAX];
    search s = {pattern, nullptr, {""}};
    if (!realpath(given, path)) return nullptr;
    if (!try_below(&s, path, strlen(path), ".") && !s.fault.text[0]) try_file(&s, path);
    *fault = s.fault;
    return s.found;
}
