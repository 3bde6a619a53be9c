/* Hands out WorkerRecords that stay at one physical address for good. */
#pragma once

#include "guest/workloads/record.h"

#include <stddef.h>

/* Zero is a new pool. */
typedef struct {
    char *block;
    size_t used_bytes;
} RecordPool;

/* A blank record, shared with children forked from now on; or NULL, with errno set. */
WorkerRecord *record_pool_take(RecordPool *pool, uint64_t *physical_address);
