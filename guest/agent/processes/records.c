#include "guest/agent/processes/records.h"

#include "guest/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#define PIN_BYTES (256 << 10)
#define PAGEMAP_FRAME_MASK ((1ULL << 55) - 1)

/* Locking keeps a page in memory, but compaction and NUMA balancing may still move it. They leave
 * one alone while something else holds a reference, as a pipe that is never read does. */
static bool pin(void *start)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    struct iovec pages = {.iov_base = start, .iov_len = PIN_BYTES};
    bool pinned = fcntl(ends[1], F_SETPIPE_SZ, PIN_BYTES) >= 0 &&
                  vmsplice(ends[1], &pages, 1, SPLICE_F_NONBLOCK) == PIN_BYTES;
    fd_close(&ends[1]);
    if (!pinned)
        fd_close(&ends[0]);
    return pinned;
}

static bool add_block(RecordPool *pool, size_t least_bytes)
{
    size_t size = roundup(least_bytes, PIN_BYTES);
    char *block =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (block == MAP_FAILED)
        return false;
    for (size_t offset = 0; offset < size; offset += PIN_BYTES) {
        if (!pin(block + offset)) {
            munmap(block, size);
            return false;
        }
    }
    if (pool->block)
        madvise(pool->block, pool->block_bytes, MADV_DONTFORK);
    *pool = (RecordPool){.block = block, .block_bytes = size};
    return true;
}

static uint64_t find_physical_address(int pagemap, const void *pointer)
{
    uint64_t page_size = getpagesize(), address = (uintptr_t)pointer, entry = 0;
    if (pread(pagemap, &entry, sizeof entry, address / page_size * sizeof entry) < 0)
        return 0;
    uint64_t frame = entry & PAGEMAP_FRAME_MASK;
    return frame ? frame * page_size + address % page_size : 0;
}

WorkerRecord *record_pool_take(RecordPool *pool, size_t count, uint64_t *physical_addresses)
{
    size_t size = count * WORKER_RECORD_BYTES;
    if (pool->used_bytes + size > pool->block_bytes && !add_block(pool, size))
        return NULL;
    WorkerRecord *first = (WorkerRecord *)(pool->block + pool->used_bytes);
    pool->used_bytes += size;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    for (size_t i = 0; i < count; i++) {
        WorkerRecord *record = worker_record_at(first, i);
        record->magic = WORKER_RECORD_MAGIC;
        physical_addresses[i] = find_physical_address(pagemap, record);
    }
    fd_close(&pagemap);
    return first;
}
