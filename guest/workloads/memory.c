/* Kinds that load the caches, the page tables, memory and the scratch disk. */
#include "guest/workloads/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/blkpg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/swap.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define CACHE_LINE_BYTES 64
#define LINES_PER_ITERATION 4096
#define LINES_PER_PROGRESS 256
#define BLOCK_BYTES 4096
#define READ_AHEAD_SECTORS 256
#define MIB (1ULL << 20)

/* Swap takes the disk's start, as a partition since a swap device cannot be written to, and
 * `io` takes its last eighth. */
#define SWAP_DEVICE AGENT_SCRATCH_DISK "1"
#define IO_PARTS 8
#define SWAP_INFO_OFFSET 1024
#define SWAP_SIGNATURE "SWAPSPACE2"

void work_cache(Worker *worker)
{
    uint64_t lines = worker->values[0] / CACHE_LINE_BYTES;
    volatile char *buffer = worker_map(worker, worker->values[0]);
    for (;;) {
        for (int i = 1; i <= LINES_PER_ITERATION; i++) {
            buffer[worker_random(worker) % lines * CACHE_LINE_BYTES]++;
            if (i % LINES_PER_PROGRESS == 0)
                worker_progress(worker);
        }
        worker_iterate(worker);
    }
}

static char *map_small_pages(Worker *worker, size_t size)
{
    char *memory = worker_map(worker, size);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

/* Each page is an iteration. */
static void touch_pages(Worker *worker, volatile char *memory, size_t size, bool writing)
{
    size_t page_size = sysconf(_SC_PAGESIZE);
    for (size_t offset = 0; offset < size; offset += page_size) {
        if (writing)
            memory[offset] = 1;
        else
            (void)memory[offset];
        worker_iterate(worker);
    }
}

void work_page_fault(Worker *worker)
{
    size_t size = worker->values[0];
    for (;;) {
        char *memory = map_small_pages(worker, size);
        touch_pages(worker, memory, size, true);
        munmap(memory, size);
    }
}

static int open_disk(Worker *worker, int flags, uint64_t *size)
{
    int disk = open(AGENT_SCRATCH_DISK, flags);
    off_t end = disk < 0 ? -1 : lseek(disk, 0, SEEK_END);
    if (end <= 0)
        worker_fail(worker, "no scratch disk (CONFIG_VIRTIO_BLK)");
    *size = end;
    return disk;
}

/* The least of the machine's memory and the limits of its cgroup and those above. */
static uint64_t memory_limit(Worker *worker)
{
    static const char *const files[] = {"memory.max", "memory.high"};
    struct sysinfo machine;
    sysinfo(&machine);
    uint64_t least = (uint64_t)machine.totalram * machine.mem_unit;

    char cgroup[PATH_MAX], text[32];
    worker_find_cgroup(worker, cgroup);
    for (; strlen(cgroup) > strlen(AGENT_CGROUP_MOUNT); *strrchr(cgroup, '/') = '\0') {
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            file_read_start(cgroup, files[i], text, sizeof text);
            uint64_t limit = strtoull(text, NULL, 10);
            least = limit && limit < least ? limit : least;
        }
    }
    return least;
}

static bool format_swap(Worker *worker, uint64_t size)
{
    size_t page_size = sysconf(_SC_PAGESIZE), signature_size = strlen(SWAP_SIGNATURE);
    char *header = worker_map(worker, page_size);
    uint32_t version_and_last_page[] = {1, size / page_size - 1};
    memcpy(header + SWAP_INFO_OFFSET, version_and_last_page, sizeof version_and_last_page);
    /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): it ends the page */
    memcpy(header + page_size - signature_size, SWAP_SIGNATURE, signature_size);

    int fd = open(SWAP_DEVICE, O_WRONLY | O_SYNC);
    bool written = fd >= 0 && write(fd, header, page_size) >= 0;
    fd_close(&fd);
    return written;
}

/* Whoever makes the partition turns swap on, while the others wait for the lock. */
static void enable_swap(Worker *worker)
{
    uint64_t disk_size;
    int disk = open_disk(worker, O_RDWR, &disk_size);
    struct blkpg_partition partition = {.pno = 1, .length = disk_size - disk_size / IO_PARTS};
    struct blkpg_ioctl_arg request = {
        .op = BLKPG_ADD_PARTITION, .datalen = sizeof partition, .data = &partition};
    flock(disk, LOCK_EX);
    if (access(SWAP_DEVICE, F_OK) < 0 &&
        (ioctl(disk, BLKPG, &request) < 0 || !format_swap(worker, partition.length) ||
         swapon(SWAP_DEVICE, 0) < 0))
        worker_fail(worker, "cannot turn on swap (CONFIG_SWAP)");
    close(disk);
}

static char *map_disk(Worker *worker, uint64_t size)
{
    /* Some kernels read megabytes ahead, which is one long fault and may be all that the cgroup
     * is allowed. The setting takes effect when the disk is next opened. */
    uint64_t disk_size;
    int disk = open_disk(worker, O_RDONLY, &disk_size);
    ioctl(disk, BLKRASET, READ_AHEAD_SECTORS);
    close(disk);
    disk = open_disk(worker, O_RDONLY, &disk_size);
    if (size > disk_size) {
        errno = ENOSPC;
        worker_fail(worker, "its size exceeds the scratch disk; set memory.max");
    }

    /* A cached page is charged to its first reader, so workers had better not share any. */
    uint64_t start = worker_random(worker) % ((disk_size - size) / MIB + 1) * MIB;
    char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, disk, (off_t)start);
    if (memory == MAP_FAILED)
        worker_fail(worker, "cannot map the scratch disk");
    return memory;
}

void work_memory(Worker *worker)
{
    uint64_t size = worker->values[0], swap = worker->values[1];
    if (size == 0)
        size = memory_limit(worker) / 2 * 3;
    if (swap)
        enable_swap(worker);
    char *memory = swap ? map_small_pages(worker, size) : map_disk(worker, size);
    for (;;)
        touch_pages(worker, memory, size, swap);
}

void work_io(Worker *worker)
{
    uint64_t size = worker->values[0] / BLOCK_BYTES * BLOCK_BYTES, disk_size;
    int disk = open_disk(worker, O_RDWR | O_DIRECT | O_DSYNC, &disk_size);
    char *buffer = worker_map(worker, size);
    memset(buffer, 0xa5, size);

    /* The disk is a sparse file on the host, so little of it is written to. */
    uint64_t start = disk_size - disk_size / IO_PARTS, places = WORK_IO_MAX_BYTES / size;
    for (;;) {
        off_t offset = (off_t)(start + worker_random(worker) % places * size);
        if (pwrite(disk, buffer, size, offset) < 0)
            worker_fail(worker, "cannot write to the scratch disk");
        worker_progress(worker);
        if (pread(disk, buffer, size, offset) < 0)
            worker_fail(worker, "cannot read the scratch disk");
        worker_iterate(worker);
    }
}
