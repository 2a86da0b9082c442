/* The owner of the matrices and vectors that the library hands out. */
#ifndef HLM_IO_MATRICES_H
#define HLM_IO_MATRICES_H

#include <helmert/linear.h>

#include "base/arena.h"
#include "base/error.h"
#include "io/scanner.h"

struct hlm_matrices {
    hlm_arena arena;
    hlm_error error;
};

/* hlm_matrices_read, of a text that is open already. The message goes to the scanner. */
hlm_status hlm_matrices_scan(hlm_matrices *owner, hlm_scanner *scanner, hlm_matrix *matrix);

#endif
