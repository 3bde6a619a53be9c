#include "guest/agent/init.h"
#include "guest/agent/server.h"

#include <stdio.h>
#include <unistd.h>

int main(void)
{
    if (getpid() == 1)
        server_run(init_guest());
    fputs(AGENT_CONSOLE_PREFIX "this is the init of coldread's guests; it has no use by itself\n",
          stderr);
    return 2;
}
