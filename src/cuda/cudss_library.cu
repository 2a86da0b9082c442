#include "cuda/cudss_library.cuh"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "cuda/libraries.cuh"

namespace {

/* Version 0.8 renumbered constants, gave CSR one more argument, and reordered the diagonal. */
enum { OLDEST = 7, RENUMBERED = 8, NEWEST_MAJOR = 1 };

const char INSTALL[] = "install it with \"pip install nvidia-cudss-cu13\" or \"conda install -c "
                       "conda-forge libcudss\", give its path as cudss-library, or use solver "
                       "cholesky";

void *open_library(const char *given, hlm_error *fault) {
    const char *pattern = "libcudss.so.[0-9]";
    return given[0] ? hlm_open_library_at(given, pattern, fault)
                    : hlm_find_library({"libcudss.so.1", "libcudss.so.0"}, pattern, fault);
}

/* cuDSS finds what it needs beside itself. This is for what was installed somewhere else. */
bool load_missing_dependency(const hlm_error *fault) {
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(fault->text, ":"), fault->text);
    hlm_error ignored;
    const bool from_cuda = strncmp(name, "libcublas", strlen("libcublas")) == 0 ||
                           strncmp(name, "libnvrtc", strlen("libnvrtc")) == 0;
    return from_cuda && hlm_find_library({}, name, &ignored);
}

bool bind_all(void *module, hlm_cudss_library *l) {
    return hlm_bind(module, "cudssCreate", &l->create) &&
           hlm_bind(module, "cudssDestroy", &l->destroy) &&
           hlm_bind(module, "cudssSetStream", &l->set_stream) &&
           hlm_bind(module, "cudssSetThreadingLayer", &l->set_threading_layer) &&
           hlm_bind(module, "cudssConfigCreate", &l->config_create) &&
           hlm_bind(module, "cudssConfigDestroy", &l->config_destroy) &&
           hlm_bind(module, "cudssConfigSet", &l->config_set) &&
           hlm_bind(module, "cudssDataCreate", &l->data_create) &&
           hlm_bind(module, "cudssDataDestroy", &l->data_destroy) &&
           hlm_bind(module, "cudssDataSet", &l->data_set) &&
           hlm_bind(module, "cudssDataGet", &l->data_get) &&
           hlm_bind(module, "cudssExecute", &l->execute) &&
           hlm_bind(module, "cudssMatrixCreateDn", &l->create_dense) &&
           hlm_bind(module, "cudssMatrixCreateCsr", &l->create_sparse) &&
           hlm_bind(module, "cudssMatrixDestroy", &l->matrix_destroy);
}

hlm_status adopt(void *module, hlm_cudss_library *library, hlm_error *error) {
    int (*get_property)(int which, int *value) = nullptr;
    int major = 0, minor = 0;
    const bool has_version = hlm_bind(module, "cudssGetProperty", &get_property) &&
                             get_property(0, &major) == HLM_CUDSS_SUCCESS &&
                             get_property(1, &minor) == HLM_CUDSS_SUCCESS;
    library->version = 100 * major + minor;
    if (has_version && (library->version < OLDEST || major > NEWEST_MAJOR))
        return HLM_FAIL(error, HLM_UNAVAILABLE,
                        "cuDSS is version %d.%d, and Helmert knows 0.%d to %d.x; install one of "
                        "those, as with \"pip install 'nvidia-cudss-cu13==%d.*'\"",
                        major, minor, OLDEST, NEWEST_MAJOR, NEWEST_MAJOR);
    if (!has_version || !bind_all(module, library))
        return HLM_FAIL(error, HLM_UNAVAILABLE, "the library is not cuDSS; %s", INSTALL);
    library->host_threads = library->version < RENUMBERED ? 15 : 14;
    library->memory_estimates = library->version < RENUMBERED ? 12 : 13;
    library->diagonal_is_by_column = library->version >= RENUMBERED;
    return HLM_OK;
}

} // namespace

hlm_status hlm_cudss_load(const char *given, hlm_cudss_library *library, hlm_error *error) {
    enum { MOST_DEPENDENCIES = 3 };
    hlm_error fault = {""};
    void *module = open_library(given, &fault);
    for (int i = 0; i < MOST_DEPENDENCIES && !module && load_missing_dependency(&fault); i++)
        module = open_library(given, &fault);
    if (!module && fault.text[0])
        return HLM_FAIL(error, HLM_UNAVAILABLE, "cuDSS does not load (%.600s); %s", fault.text,
                        INSTALL);
    if (!module)
        return HLM_FAIL(error, HLM_UNAVAILABLE, "cuDSS was not found%s%.600s; %s",
                        given[0] ? " at " : "", given, INSTALL);
    const hlm_status status = adopt(module, library, error);
    dlclose(module);
    return status;
}

hlm_status hlm_cudss_load_threading(const hlm_cudss_library *library, const char *given,
                                    char path[HLM_PATH_BYTES], hlm_error *error) {
    Dl_info where = {};
    const char *name =
        dladdr((void *)library->create, &where) ? strrchr(where.dli_fname, '/') : nullptr;
    if (given[0])
        (void)snprintf(path, HLM_PATH_BYTES, "%s", given);
    else
        (void)snprintf(path, HLM_PATH_BYTES, "%.*slibcudss_mtlayer_gomp.so.%d",
                       name ? (int)(name + 1 - where.dli_fname) : 0, name ? where.dli_fname : "",
                       library->version / 100);
    /* It stays loaded, since OpenMP's threads outlive cuDSS's hold on it. */
    void *layer = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!layer)
        return HLM_FAIL(error, HLM_UNAVAILABLE,
                        "cuDSS's threading layer does not load (%s); give one as "
                        "cudss-threading-library, or ask for no cudss-threads",
                        dlerror());
    dlclose(layer);
    return HLM_OK;
}

int hlm_cudss_create_lower(const hlm_cudss_library *library, void **matrix, int32_t order,
                           int32_t entries, const int32_t *start, const int32_t *column,
                           const void *values, int number) {
    enum { INT32 = 10, POSITIVE_DEFINITE = 3, LOWER = 1, FROM_ZERO = 0 };
    const auto create = [&](auto... types) {
        using function = int(void **, int64_t, int64_t, int64_t, const void *, const void *,
                             const void *, const void *, decltype(types)..., int, int, int);
        return ((function *)library->create_sparse)(matrix, order, order, entries, start, nullptr,
                                                    column, values, types..., POSITIVE_DEFINITE,
                                                    LOWER, FROM_ZERO);
    };
    const int index = INT32;
    return library->version < RENUMBERED ? create(index, number) : create(index, index, number);
}

hlm_status hlm_cudss_status(int result, const char *action, hlm_error *error) {
    if (result == HLM_CUDSS_SUCCESS) return HLM_OK;
    if (result == HLM_CUDSS_ALLOCATION_FAILED)
        return HLM_FAIL(error, HLM_OUT_OF_MEMORY,
                        "cuDSS could not %s for lack of memory; free some, or use an iterative "
                        "solver",
                        action);
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "cuDSS could not %s (its status is %d); set CUDSS_LOG_LEVEL=1 to see why, or "
                    "use solver cholesky",
                    action, result);
}
