/* Hands out WorkerRecords that stay at one physical address for good. */
#pragma once

#include "guest/workloads/record.h"

#include <stddef.h>

/* Zero is a new pool. */
typedef struct {
    char *block;
    size_t block_bytes, used_bytes;
} RecordPool;

/* The first of @count blank records that lie side by side; or NULL, with errno set. They are shared
 * with the children that are forked before the next call. @physical_addresses gets one for each,
 * which is 0 on a kernel without CONFIG_PROC_PAGE_MONITOR. */
WorkerRecord *record_pool_take(RecordPool *pool, size_t count, uint64_t *physical_addresses);
