#include "guest/agent/processes/records.h"

#include "guest/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define BLOCK_BYTES (256 << 10)
#define PAGEMAP_FRAME_MASK ((1ULL << 55) - 1)

/* Locking keeps a page in memory, but compaction and NUMA balancing may still move it. They leave
 * one alone while something else holds a reference, as a pipe that is never read does. */
static bool pin(void *block)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    struct iovec pages = {.iov_base = block, .iov_len = BLOCK_BYTES};
    bool pinned = fcntl(ends[1], F_SETPIPE_SZ, BLOCK_BYTES) >= 0 &&
                  vmsplice(ends[1], &pages, 1, SPLICE_F_NONBLOCK) == BLOCK_BYTES;
    fd_close(&ends[1]);
    if (!pinned)
        fd_close(&ends[0]);
    return pinned;
}

/* 0 on a kernel without CONFIG_PROC_PAGE_MONITOR. */
static uint64_t find_physical_address(const void *pointer)
{
    uint64_t page_size = sysconf(_SC_PAGESIZE), address = (uintptr_t)pointer, entry = 0;
    int fd = open("/proc/self/pagemap", O_RDONLY);
    if (fd >= 0 && pread(fd, &entry, sizeof entry, address / page_size * sizeof entry) < 0)
        entry = 0;
    fd_close(&fd);
    uint64_t frame = entry & PAGEMAP_FRAME_MASK;
    return frame ? frame * page_size + address % page_size : 0;
}

WorkerRecord *record_pool_take(RecordPool *pool, uint64_t *physical_address)
{
    if (!pool->block || pool->used_bytes == BLOCK_BYTES) {
        void *block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (block == MAP_FAILED)
            return NULL;
        if (!pin(block)) {
            munmap(block, BLOCK_BYTES);
            return NULL;
        }
        *pool = (RecordPool){.block = block};
    }
    WorkerRecord *record = (WorkerRecord *)(pool->block + pool->used_bytes);
    pool->used_bytes += WORKER_RECORD_BYTES;
    record->magic = WORKER_RECORD_MAGIC;
    *physical_address = find_physical_address(record);
    return record;
}
