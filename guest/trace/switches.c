/* `switches OBJECT CONFIG` starts the record of switches.h, says so, and keeps it going. */
#include "guest/trace/switches.h"
#include "guest/loader/tools.h"
#include "guest/system.h"
#include "guest/trace/loader.h"

#include <unistd.h>

static bool start(const char *path, const SwitchConfig *config)
{
    struct bpf_object *object = loader_open(path, config, sizeof *config);
    if (!object)
        return false;
    if (bpf_map__set_max_entries(bpf_object__find_map_by_name(object, SWITCHES_MAP),
                                 config->cpus * (config->slots + 1)) ||
        bpf_object__load(object))
        return loader_fail("load the BPF program");
    return bpf_program__attach(bpf_object__next_program(object, NULL)) ||
           loader_fail("attach to sched_switch");
}

int switches_tool(int argc, char **argv)
{
    SwitchConfig config;
    if (argc != 3 || !loader_read_file(argv[2], &config, sizeof config))
        return 2;
    uint64_t started_ns = now_ns();
    if (!start(argv[1], &config))
        return 1;
    loader_say_ready(now_ns() - started_ns, 0);
    return pause();
}
