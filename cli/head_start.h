/* A GPU starts while the file is read. */
#ifndef HLM_CLI_HEAD_START_H
#define HLM_CLI_HEAD_START_H

#include <pthread.h>

#include "command.h"

/* True if `thread` is starting the GPU that the solve is likely to use, and has to be joined. */
bool give_gpu_a_head_start(const invocation *call, pthread_t *thread);

#endif
