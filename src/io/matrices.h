/* The owner of the matrices and vectors that the library hands out. */
#ifndef HLM_IO_MATRICES_H
#define HLM_IO_MATRICES_H

#include <helmert/linear.h>

#include "base/arena.h"
#include "base/error.h"

struct hlm_matrices {
    hlm_arena arena;
    hlm_error error;
};

#endif
