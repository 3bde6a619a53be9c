/* The kernel notes when the verifier began on a program, but not when it was done. It does announce
 * each loaded program to perf. */
#include "guest/schedulers/stopwatch.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <time.h>

#define BUFFER_PAGES 2

typedef struct {
    struct perf_event_header header;
    __u16 type, flags;
    __u32 id;
    __u8 tag[BPF_TAG_SIZE];
    __u64 time_ns;
} Announcement;

static enum bpf_perf_event_ret print_load(void *data, int cpu, struct perf_event_header *header)
{
    (void)data;
    (void)cpu;
    const Announcement *event = (const Announcement *)header;
    if (header->type == PERF_RECORD_BPF_EVENT && header->size >= sizeof *event &&
        event->type == PERF_BPF_EVENT_PROG_LOAD)
        printf("%u %llu\n", event->id, event->time_ns);
    return LIBBPF_PERF_EVENT_CONT;
}

struct perf_buffer *stopwatch_start(void)
{
    struct perf_event_attr announcements = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof announcements,
        .config = PERF_COUNT_SW_DUMMY,
        .bpf_event = 1,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_BOOTTIME,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "coldread_loads", sizeof(int),
                             sizeof(int), libbpf_num_possible_cpus(), NULL);
    return map < 0
               ? NULL
               : perf_buffer__new_raw(map, BUFFER_PAGES, &announcements, print_load, NULL, NULL);
}

void stopwatch_report(struct perf_buffer *stopwatch)
{
    while (perf_buffer__poll(stopwatch, -1) >= 0 || errno == EINTR)
        fflush(stdout);
}
