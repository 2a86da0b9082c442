/* The CUDA back end is a plug-in, so that programs that stay on the CPU never pay for loading it.
 */
#ifndef HLM_API_PLUGIN_H
#define HLM_API_PLUGIN_H

#include "minimize/backend.h"

/* Loads it from the options' path, or from beside the library. It is never unloaded. */
hlm_status hlm_load_cuda_backend(const hlm_options *options, const hlm_backend **backend,
                                 hlm_error *error);

/* The GPU whose memory holds the address, or HLM_NONE. It starts no device. */
int32_t hlm_device_holding(const void *address);

#endif
