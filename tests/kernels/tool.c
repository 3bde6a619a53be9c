#include "kernels/tools/tool.h"
#include "tests/support/test.h"

#include <sys/wait.h>
#include <unistd.h>

static gboolean tools_work(void)
{
    g_autofree char *output = tool_read(ARGV("echo", "read"), NULL);
    return g_strcmp0(output, "read\n") == 0 && tool_run(ARGV("true"), NULL, NULL) &&
           !tool_run(ARGV("false"), NULL, NULL);
}

/* As when a matrix asks apt for the default kernel, and then each of its workers does. */
TEST(a_forked_worker_can_run_tools_after_its_parent_has)
{
    ck_assert(tools_work());
    pid_t worker = fork();
    if (worker == 0) {
        alarm(120);
        _exit(!tools_work());
    }
    int status;
    ck_assert_int_eq(waitpid(worker, &status, 0), worker);
    ck_assert_int_eq(status, 0);
}
