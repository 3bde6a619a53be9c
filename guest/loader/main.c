/* Loads BPF objects in the guest. It is no part of the agent because the agent is static, and most
 * distributions have no static libbpf and libelf that link. */
#include "guest/loader/tools.h"
#include "guest/system.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} tools[] = {
    {.name = "calls", .run = calls_tool},       {.name = "scheduler", .run = scheduler_tool},
    {.name = "switches", .run = switches_tool}, {.name = "trace", .run = trace_tool},
    {.name = "witness", .run = witness_tool},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(tools); i++)
        if (strcmp(tools[i].name, argv[1]) == 0)
            return tools[i].run(argc - 1, argv + 1);
    fprintf(stderr, "usage: %s calls|scheduler|switches|trace|witness OBJECT [ARGUMENT]...\n",
            argv[0]);
    return 2;
}
