#include "guest/agent/init.h"
#include "guest/agent/server.h"
#include "guest/agent/tools.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TOOL_ROW(name) {#name, name##_tool},

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} tools[] = {AGENT_TOOLS(TOOL_ROW){NULL}};

int main(int argc, char **argv)
{
    if (getpid() == 1)
        server_run(init_guest());

    for (size_t i = 0; argc > 1 && tools[i].name; i++)
        if (strcmp(tools[i].name, argv[1]) == 0)
            return tools[i].run(argc - 1, argv + 1);
    fprintf(stderr, AGENT_CONSOLE_PREFIX "this is the init of coldread's guests; it has no %s\n",
            argc > 1 ? "such tool" : "use by itself");
    return 2;
}
