/* Keeps small what each worker inherits from the agent, since there can be thousands of workers.
 *
 * Most of a forked process is page tables: three more for each far-off region that it touches. So
 * all that a worker touches is brought into the 2 MiB that one last-level table maps:
 *
 * - The agent is a static PIE without ASLR, so its program and the vDSO are at the top of the area
 *   for mmap(), and its first mappings follow.
 * - It works in a second thread, whose stack and thread-local data are one such mapping. Those of
 *   the first thread are elsewhere: on the process's stack, and in the heap.
 * - Workers get neither of these two, and map their records again next to the rest. */
#pragma once

#include <stdbool.h>

typedef struct {
    char *heap_start;
} Footprint;

/* Executes the agent anew if it has to, and then runs @serve in the second thread. */
_Noreturn void footprint_run(char **argv, void (*serve)(void));

/* For the second thread, once /proc is mounted. */
Footprint footprint_find(void);

/* While the heap is hidden, new children do not get it. */
void footprint_hide_heap(Footprint footprint, bool hidden);
