/* Links and perf events are left open on purpose: closing one detaches it. */
#include "guest/system.h"
#include "guest/trace/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"

/* Calls of one function that can await their return. The kernel's default is about two a CPU. */
#define RETURNS_AWAITED 512

static bool attach_perf(int program, __u64 event_id, __u64 cookie)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof attributes, .config = event_id};
    int event = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    return event >= 0 && bpf_link_create(program, event, BPF_PERF_EVENT, &options) >= 0;
}

static bool read_event_id(unsigned site, __u64 *id)
{
    char name[32], text[32];
    snprintf(name, sizeof name, "site%u/id", site);
    bool got = file_read_start(TRACEFS "/events/coldread", name, text, sizeof text) && *text;
    *id = strtoull(text, NULL, 10);
    return got;
}

static bool is_like(const TraceSite *site, const TraceSite *model)
{
    return site->kind == model->kind && site->program == model->program;
}

/* Through tracefs, as perf's own kprobes cannot be told how many returns to await. */
static bool attach_singly(const PlanLoader *loader, const TraceSite *model, int program)
{
    int definitions = open(TRACEFS "/kprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions < 0)
        return loader_fail("open " TRACEFS "/kprobe_events");
    char type[16] = "p";
    if (model->kind == TRACE_SITE_KRETPROBE)
        snprintf(type, sizeof type, "r%d", RETURNS_AWAITED);
    for (unsigned i = 0; i < loader->plan->counts[TRACE_TABLE_SITES]; i++) {
        const TraceSite *site = &loader->sites[i];
        __u64 id;
        if (is_like(site, model) &&
            (dprintf(definitions, "%s:coldread/site%u %#llx\n", type, i, site->target) < 0 ||
             !read_event_id(i, &id) || !attach_perf(program, id, site->first_probe)))
            printf("refused %u %d\n", i, errno);
    }
    close(definitions);
    return true;
}

static bool attach_at_once(const PlanLoader *loader, const TraceSite *model, int program)
{
    const TracePlan *plan = loader->plan;
    unsigned room = plan->counts[TRACE_TABLE_SITES] + RETURNS_AWAITED, count = 0;
    unsigned long *addresses = calloc(room, sizeof *addresses);
    __u64 *cookies = calloc(room, sizeof *cookies);
    int link = -1;
    if (addresses && cookies) {
        for (unsigned i = 0; i < plan->counts[TRACE_TABLE_SITES]; i++) {
            addresses[count] = loader->sites[i].target;
            cookies[count] = loader->sites[i].first_probe;
            count += is_like(&loader->sites[i], model);
        }
        /* The pool gets two returns a CPU for each address, a repeated one included. */
        bool returns = model->kind == TRACE_SITE_KRETPROBE;
        for (; returns && plan->pooled && count * plan->cpus < RETURNS_AWAITED; count++) {
            addresses[count] = addresses[0];
            cookies[count] = cookies[0];
        }
        LIBBPF_OPTS(bpf_link_create_opts, options,
                    .kprobe_multi = {.flags = returns ? BPF_F_KPROBE_MULTI_RETURN : 0,
                                     .cnt = count,
                                     .addrs = addresses,
                                     .cookies = cookies});
        link = bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);
    }
    free(addresses);
    free(cookies);
    return link >= 0 || loader_fail("attach through kprobe.multi");
}

/* Sites are in order of kind, and then of program. */
static bool attach_functions(const PlanLoader *loader, TraceSiteKind kind)
{
    for (unsigned i = 0; i < loader->plan->counts[TRACE_TABLE_SITES]; i++) {
        const TraceSite *site = &loader->sites[i];
        if (site->kind != kind || (i > 0 && is_like(site, site - 1)))
            continue;
        int program = bpf_program__fd(loader_program(loader, site->program));
        if (!(loader->plan->multi ? attach_at_once : attach_singly)(loader, site, program))
            return false;
    }
    return true;
}

/* From the last, since the exits of BPF functions follow their entries. */
static bool attach_others(const PlanLoader *loader)
{
    for (unsigned i = loader->plan->counts[TRACE_TABLE_SITES]; i-- > 0;) {
        const TraceSite *site = &loader->sites[i];
        int program = bpf_program__fd(loader_program(loader, site->program));
        if (site->kind == TRACE_SITE_RAW_TRACEPOINT) {
            if (bpf_raw_tracepoint_open(site->name, program) < 0)
                return loader_fail("attach to a raw tracepoint");
        } else if (site->kind >= TRACE_SITE_BPF_ENTRY) {
            if (bpf_raw_tracepoint_open(NULL, program) < 0)
                return loader_fail("attach to a function of the scheduler");
        } else if (site->kind == TRACE_SITE_TRACEPOINT &&
                   !attach_perf(program, site->target, site->first_probe)) {
            return loader_fail("attach to a tracepoint");
        }
    }
    return true;
}

static bool attach_flight_recorder(const PlanLoader *loader)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, loader->object)
    {
        const char *tracepoint = strchr(bpf_program__section_name(program), '/');
        if (tracepoint && bpf_program__autoload(program) &&
            bpf_raw_tracepoint_open(tracepoint + 1, bpf_program__fd(program)) < 0)
            return loader_fail("attach the flight recorder");
    }
    return true;
}

/* Exits come before entries, so that no entry is left waiting for one. */
bool loader_attach(const PlanLoader *loader)
{
    return attach_functions(loader, TRACE_SITE_KRETPROBE) &&
           attach_functions(loader, TRACE_SITE_KPROBE) && attach_others(loader) &&
           attach_flight_recorder(loader);
}
