/* Keeps translated code across a reset. coldread lists the RAM that it changes behind QEMU's back,
 * and the module drops the code of just those pages before the guest runs again. */
#pragma once

#include <stdint.h>

/* The list is a memfd of this name, which the module makes only if it can do its part. */
#define STALE_LIST_NAME "coldread-stale-ram"

typedef struct {
    uint64_t inode; /* of one of QEMU's RAM files */
    uint64_t offset, size;
} StaleRange;

/* In the module, once QEMU has its machine. Does nothing if QEMU lacks a function. */
void stale_code_start(void);
