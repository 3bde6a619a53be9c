/* `calls OBJECT PLAN` starts the record of calls.h, says so, and keeps it
 * going. Links are left open on purpose: closing one detaches it. */
#include "guest/trace/calls.h"
#include "guest/loader/tools.h"
#include "guest/system.h"
#include "guest/trace/loader.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <unistd.h>

static bool choose_callbacks(struct bpf_object *object, const CallsPlan *plan)
{
    for (unsigned i = 0; i < 2 * CALLS_MAX_CALLBACKS; i++) {
        const CallSite *site = &plan->sites[i / 2];
        bool is_exit = i % 2, wanted = i / 2 < plan->callbacks && (!is_exit || site->returns);
        char name[32];
        snprintf(name, sizeof name, CALLS_PROGRAM_PREFIX "%c%u", is_exit ? 'o' : 'i', i / 2);
        struct bpf_program *program = bpf_object__find_program_by_name(object, name);
        bpf_program__set_autoload(program, wanted);
        if (wanted && !loader_aim(program, site->function, site->name))
            return false;
    }
    return true;
}

static bool load(struct bpf_object *object, const CallsPlan *plan)
{
    struct bpf_map *sites = bpf_object__find_map_by_name(object, "sites");
    if (bpf_map__set_max_entries(sites, plan->count) ||
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "open_calls"), plan->count) ||
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object, CALLS_TASKS_MAP),
                                 plan->tasks) ||
        bpf_object__load(object))
        return loader_fail("load the BPF programs");
    return loader_fill_array(bpf_map__fd(sites), plan->sites, sizeof(CallSite), plan->count) ||
           loader_fail("fill the maps");
}

static bool attach_kfuncs(const struct bpf_program *program, const CallsPlan *plan, bool returns)
{
    unsigned long addresses[CALLS_MAX_SITES];
    __u64 cookies[CALLS_MAX_SITES];
    LIBBPF_OPTS(bpf_kprobe_multi_opts, options, .addrs = addresses, .cookies = cookies,
                .retprobe = returns);
    for (unsigned i = plan->callbacks; i < plan->count; i++) {
        addresses[options.cnt] = plan->sites[i].function;
        cookies[options.cnt] = i;
        options.cnt += !returns || plan->sites[i].returns;
    }
    return bpf_program__attach_kprobe_multi_opts(program, NULL, &options) ||
           loader_fail("attach to the kfuncs");
}

/* The kfuncs come first, so that no callback is on record without its calls. */
static bool attach(const struct bpf_object *object, const CallsPlan *plan)
{
    if (!attach_kfuncs(bpf_object__find_program_by_name(object, CALLS_PROGRAM_PREFIX "out"), plan,
                       true) ||
        !attach_kfuncs(bpf_object__find_program_by_name(object, CALLS_PROGRAM_PREFIX "in"), plan,
                       false))
        return false;
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__autoload(program) && bpf_program__type(program) != BPF_PROG_TYPE_KPROBE &&
            !bpf_program__attach(program))
            return loader_fail("attach to a callback");
    }
    CallsState state = {.started_ns = now_ns()};
    return loader_fill_array(bpf_object__find_map_fd_by_name(object, CALLS_STATE_MAP), &state,
                             sizeof state, 1) ||
           loader_fail("fill the maps");
}

int calls_tool(int argc, char **argv)
{
    CallsPlan plan;
    if (argc != 3 || !loader_read_file(argv[2], &plan, sizeof plan))
        return 2;
    char expedited = loader_expedite_rcu('1');
    uint64_t started_ns = now_ns();
    struct bpf_object *object = loader_open(argv[1], &plan.config, sizeof plan.config);
    bool ready = object && choose_callbacks(object, &plan) && load(object, &plan);
    uint64_t loaded_ns = now_ns();
    ready = ready && attach(object, &plan);
    loader_expedite_rcu(expedited);
    if (!ready)
        return 1;
    loader_say_ready(loaded_ns - started_ns, now_ns() - loaded_ns);
    return pause();
}
