/* What a worker records about itself, in memory that the host reads at each freeze. Times are
 * the guest's CLOCK_MONOTONIC. */
#pragma once

#include "guest/histogram.h"
#include "guest/protocol.h"

#include <stddef.h>

#define WORKER_RECORD_MAGIC 0x314b524f57444c43ULL
#define WORKER_RECORD_BYTES 1024 /* divides a page, so a record never spans two */

#define WORKER_GAPS 6
#define WORKER_GAP_MEMORY_NS 1000000000ULL

typedef struct {
    uint64_t end_ns, length_ns;
} WorkerGap;

typedef struct WorkerRecord {
    uint64_t magic;

    /* Written by the agent. */
    uint64_t cgroup_id;
    uint64_t ended_ns; /* when it was killed or halted itself, or 0 */

    /* Since when it has had something to do; in the future during a timed sleep, and 0 while it
     * waits for another worker, who sets it on waking it. A gap runs from here to its next sign
     * of life. */
    _Atomic uint64_t due_ns;
    uint64_t seen_ns; /* its latest sign of life */

    uint64_t iterations, cpu_ns, migrations;
    uint64_t longest_gap_ns;

    /* The recent gaps that no later one has come within an eighth of: so in order of their ends,
     * and each shorter than the one before. The first to end after a moment stands for the
     * longest since then. */
    WorkerGap gaps[WORKER_GAPS];

    uint64_t cpus[AGENT_MAX_CPUS / 64];
    uint32_t wakeups[HISTOGRAM_BUCKETS];

    uint32_t tid;          /* 0 until it first runs */
    _Atomic uint32_t word; /* a futex, for the kind to use */
    _Atomic uint32_t team_word;
    uint8_t asleep;   /* the gap from @due_ns will end in a wake-up */
    char problem[75]; /* why it gave up */
} WorkerRecord;

_Static_assert(sizeof(WorkerRecord) <= WORKER_RECORD_BYTES, "a record must fit its place");

/* Of records that lie side by side, the one that is @index places after @first. */
static inline WorkerRecord *worker_record_at(WorkerRecord *first, size_t index)
{
    return (WorkerRecord *)((char *)first + index * WORKER_RECORD_BYTES);
}
