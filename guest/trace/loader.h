/* `coldread-loader trace`: loads the BPF programs for a plan and attaches them. */
#pragma once

#include "guest/trace/results.h"

#include <bpf/libbpf.h>
#include <stdbool.h>

typedef struct {
    const TracePlan *plan;
    const TraceProbe *probes;
    const TraceFilter *filters;
    const TraceNumber *numbers;
    const TraceString *strings;
    const TraceSite *sites;
    struct bpf_object *object;
} PlanLoader;

/* Prints "cannot @what: " and errno's text to standard error, and returns false. */
bool loader_fail(const char *what);

/* Loads what the plan needs from the object at @path, and fills its maps. */
bool loader_load(PlanLoader *loader, const char *path);

/* Attaches every site for as long as this process lives. For each function that the kernel will
 * not probe, it prints "refused SITE ERRNO" and carries on. */
bool loader_attach(const PlanLoader *loader);

int loader_map_fd(const PlanLoader *loader, const char *name);

/* The program of the sites whose TraceSite.program is @number. */
struct bpf_program *loader_program(const PlanLoader *loader, unsigned number);
