/* The file of --order: whole numbers between white space or commas. # begins a comment. */
#ifndef HLM_CLI_ORDER_H
#define HLM_CLI_ORDER_H

#include <helmert/helmert.h>

typedef struct {
    int64_t count;
    uint64_t *numbers; /* from malloc */
} order_list;

/* Reports its own failures, after which there is nothing to free. */
hlm_status read_order(const char *path, uint64_t largest, order_list *order);

#endif
