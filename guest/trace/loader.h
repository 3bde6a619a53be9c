/* The tracer's tools in coldread-loader. `trace` loads the BPF programs for a plan and attaches
 * them. */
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

/* Reads a file of exactly @size bytes. */
bool loader_read_file(const char *path, void *out, size_t size);

/* Opens the BPF object at @path, with @config for its constants. */
struct bpf_object *loader_open(const char *path, const void *config, size_t size);

/* Makes a tracing @program one for @function of the BPF program with the id @target_id. */
bool loader_aim(struct bpf_program *program, __u32 target_id, const char *function);

bool loader_fill_array(int map, const void *elements, size_t size, unsigned count);

/* Each set that joins the map of maps, and each attachment, waits for an RCU grace period.
 * Returns the setting as it was. */
char loader_expedite_rcu(char setting);

/* Prints "ready LOAD_US ATTACH_US". */
void loader_say_ready(uint64_t load_ns, uint64_t attach_ns);

/* Loads what the plan needs from the object at @path, and fills its maps. */
bool loader_load(PlanLoader *loader, const char *path);

/* Attaches every site for as long as this process lives. For each function that the kernel will
 * not probe, it prints "refused SITE ERRNO" and carries on. */
bool loader_attach(const PlanLoader *loader);

int loader_map_fd(const PlanLoader *loader, const char *name);

/* The program of the sites whose TraceSite.program is @number. */
struct bpf_program *loader_program(const PlanLoader *loader, unsigned number);
