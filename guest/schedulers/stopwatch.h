/* Times the loading of BPF programs, whoever loads them. */
#pragma once

#include <bpf/libbpf.h>

/* NULL if the kernel will not have it. */
struct perf_buffer *stopwatch_start(void);

/* Prints "ID NANOSECONDS" as each program is accepted, on CLOCK_BOOTTIME. Returns only on an error.
 */
void stopwatch_report(struct perf_buffer *stopwatch);
