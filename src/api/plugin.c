#include "api/plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char PLUGIN_NAME[] = "libhelmert-cuda.so";

/* The file that holds this code is the shared library, or the program that linked it statically. */
static bool path_beside_library(char path[PATH_MAX]) {
    Dl_info symbol;
    struct link_map *module = NULL;
    const bool in_library =
        dladdr1(PLUGIN_NAME, &symbol, (void **)&module, RTLD_DL_LINKMAP) && module->l_name[0];
    if (!realpath(in_library ? module->l_name : "/proc/self/exe", path)) return false;
    char *name = strrchr(path, '/') + 1;
    if ((size_t)(name - path) + sizeof PLUGIN_NAME > PATH_MAX) return false;
    memcpy(name, PLUGIN_NAME, sizeof PLUGIN_NAME);
    return true;
}

hlm_status hlm_load_cuda_backend(const hlm_options *options, const hlm_backend **backend,
                                 hlm_error *error) {
    char path[PATH_MAX];
    const char *given = options->cuda_plugin;
    if (given[0] ? !realpath(given, path) : !path_beside_library(path) || access(path, F_OK) != 0)
        return HLM_FAIL(error, HLM_UNAVAILABLE,
                        "the CUDA plug-in %s was not found; build Helmert with nvcc, give the "
                        "plug-in's path as cuda-plugin, or use device cpu",
                        given[0] ? given : PLUGIN_NAME);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!plugin)
        return HLM_FAIL(error, HLM_UNAVAILABLE,
                        "the CUDA plug-in does not load (%s); build it again, or use device cpu",
                        dlerror());
    hlm_backend_entry_point entry = NULL;
    *(void **)&entry = dlsym(plugin, HLM_PLUGIN_ENTRY);
    *backend = entry ? entry(hlm_version()) : NULL;
    dlclose(plugin);
    if (*backend) return HLM_OK;
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "%s is not the CUDA plug-in of Helmert %s; use the one that was built with it",
                    path, hlm_version());
}

/* Device memory can only have come from a driver that is already loaded. */
int32_t hlm_device_holding(const void *address) {
    enum { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9, DEVICE_MEMORY = 2 }; /* as in cuda.h */
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (!driver) return HLM_NONE;
    int (*ask)(unsigned count, const int *attributes, void **answers, unsigned long long address);
    *(void **)&ask = dlsym(driver, "cuPointerGetAttributes");
    int type = 0, device = HLM_NONE;
    const bool answered = ask && ask(2, (const int[]){MEMORY_TYPE, DEVICE_ORDINAL},
                                     (void *[]){&type, &device}, (uintptr_t)address) == 0;
    dlclose(driver);
    return answered && type == DEVICE_MEMORY ? device : HLM_NONE;
}
