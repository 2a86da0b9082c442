/* Finds NVIDIA's libraries at run time, wherever pip, conda or the toolkit have put them. */
#ifndef HLM_CUDA_LIBRARIES_CUH
#define HLM_CUDA_LIBRARIES_CUH

#include <dlfcn.h>

#include <initializer_list>

extern "C" {
#include "base/error.h"
}

/* `names` are for the loader's own path, and `pattern` for other places. If these return NULL,
 * `fault` says why a file that was there did not load. */
void *hlm_find_library(std::initializer_list<const char *> names, const char *pattern,
                       hlm_error *fault);
/* `given` is the file or its folder. */
void *hlm_open_library_at(const char *given, const char *pattern, hlm_error *fault);

template <typename Function> bool hlm_bind(void *module, const char *name, Function **function) {
    *function = (Function *)dlsym(module, name);
    return *function;
}

#endif
