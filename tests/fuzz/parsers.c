#include "kernels/image/image.h"
#include "runner/base/yaml/yaml.h"
#include "runner/machine/agent/agent.h"
#include "runner/scenario/policy.h"
#include "runner/scenario/scenario.h"
#include "tests/fuzz/targets.h"

#include <sys/socket.h>
#include <unistd.h>

void fuzz_scenario(const guint8 *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_parse("fuzz", text ? text : "", NULL, &error);
    g_assert(!scenario != !error);
}

void fuzz_policy(const guint8 *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(Policy) policy = policy_parse("fuzz", text ? text : "", &error);
    g_assert(!policy != !error);

    /* A string ends at its first NUL, so this is what reaches UTF-16. */
    g_clear_error(&error);
    g_autoptr(YamlFile) file = yaml_file_parse("fuzz", (const char *)data, (gssize)size, &error);
    g_assert(!file != !error);
}

void fuzz_image(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(KernelImage) image = kernel_image_parse(file, &error);
    g_assert(!image != !error);
}

typedef struct {
    int fd;
    const guint8 *data;
    size_t size;
} Guest;

/* Each time the host waits, it gets the input's next piece: a byte of length, and the bytes. */
static gboolean answer(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short events,
                       G_GNUC_UNUSED gint64 since_us, void *data, GError **error)
{
    Guest *guest = data;
    guint8 asked[4096];
    while (recv(guest->fd, asked, sizeof(asked), MSG_DONTWAIT) > 0)
        ;
    size_t size = guest->size > 1 ? MIN(guest->data[0] + 1u, guest->size - 1) : 0;
    if (size == 0 || send(guest->fd, guest->data + 1, size, MSG_DONTWAIT) < 0) {
        g_set_error(error, AGENT_ERROR, AGENT_ERROR_TIMEOUT, "the input has run out");
        return FALSE;
    }
    guest->data += size + 1;
    guest->size -= size + 1;
    return TRUE;
}

static void ask(Agent *agent, guint8 request, GError **error)
{
    AgentHello hello;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) entries = request == 0 ? agent_list(agent, "/", error) : NULL;
    g_autofree char *text = request == 1 ? agent_read_text(agent, "/a", error) : NULL;
    if (request == 2)
        agent_run(agent, &(SpawnSpec){.argv = (const char *[]){"true", NULL}}, out, out, error);
    if (request == 3 && agent_hello(agent, &hello, error))
        g_string_append(out, hello.release);
}

void fuzz_protocol(const guint8 *data, size_t size)
{
    int ends[2];
    if (size == 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return;
    Guest guest = {.fd = ends[1], .data = data + 1, .size = size - 1};
    g_autoptr(Agent) agent = agent_new(ends[0]);
    agent_set_wait(agent, answer, &guest);
    for (guint turn = 0; turn < 4; turn++) {
        g_autoptr(GError) error = NULL;
        ask(agent, data[0] >> 2 * turn & 3, &error);
    }
    close(ends[1]);
}
