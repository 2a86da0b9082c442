#ifndef HLM_CPU_BACKEND_H
#define HLM_CPU_BACKEND_H

#include "minimize/backend.h"

extern const hlm_backend hlm_cpu_backend;

#endif
