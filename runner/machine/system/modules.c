#include "runner/machine/system/modules.h"

#include "kernels/modules/set.h"
#include "runner/base/error.h"
#include "runner/machine/agent/questions.h"

#include <errno.h>

struct ModuleServer {
    Agent *agent;
    const Kernel *kernel;
    ModuleSet *set;    /* NULL until it is needed */
    GPtrArray *latest; /* the KernelModules that were read last, which modprobe fetches next */
};

static ModuleSet *set_of(ModuleServer *server)
{
    if (!server->set)
        server->set = module_set_new(server->kernel);
    return server->set;
}

static gboolean read_modules(ModuleServer *server, char **names, GError **error)
{
    g_clear_pointer(&server->latest, g_ptr_array_unref);
    server->latest = module_set_read(set_of(server), (const char *const *)names, TRUE, error);
    return server->latest != NULL;
}

static const KernelModule *find_in_latest(const ModuleServer *server, const char *name)
{
    for (guint i = 0; server->latest && i < server->latest->len; i++)
        if (g_str_equal(((KernelModule *)server->latest->pdata[i])->name, name))
            return server->latest->pdata[i];
    return NULL;
}

static gboolean answer_find(ModuleServer *server, const char *name, WireQueue *answer,
                            GError **error)
{
    g_auto(GStrv) wanted = module_set_match(set_of(server), name);
    if (!read_modules(server, wanted, error))
        return FALSE;
    for (guint i = 0; i < server->latest->len; i++) {
        const KernelModule *module = server->latest->pdata[i];
        wire_begin(answer, REPLY_DATA, 0);
        wire_put_string(answer, module->name);
        wire_put_number(answer, g_strv_contains((const char *const *)wanted, module->name));
        wire_end(answer);
    }
    return TRUE;
}

static gboolean answer_fetch(ModuleServer *server, const char *name, WireQueue *answer,
                             GError **error)
{
    if (!find_in_latest(server, name)) {
        g_auto(GStrv) wanted = module_set_match(set_of(server), name);
        if (!read_modules(server, wanted, error))
            return FALSE;
    }
    const KernelModule *module = find_in_latest(server, name);
    if (!module)
        return runner_fail(error, RUNNER_ERROR_USAGE, "the module \"%s\" has no file", name);
    gsize size;
    const char *bytes = g_bytes_get_data(module->contents, &size);
    for (gsize at = 0; at < size; at += PROTOCOL_CHUNK) {
        wire_begin(answer, REPLY_DATA, 0);
        wire_put_bytes(answer, bytes + at, MIN(size - at, PROTOCOL_CHUNK));
        wire_end(answer);
    }
    return TRUE;
}

/* A name from the guest goes through module_set_match(), so it is never taken for a host's path. */
static void answer_question(QuestionKind kind, const char *name, WireQueue *answer, void *data)
{
    g_autoptr(GError) error = NULL;
    gboolean found =
        (kind == QUESTION_FIND_MODULE ? answer_find : answer_fetch)(data, name, answer, &error);
    wire_begin(answer, found ? REPLY_DONE : REPLY_REFUSED, 0);
    if (!found) {
        wire_put_number(answer, ENOENT);
        wire_put_string(answer, error->message);
    }
    wire_end(answer);
}

static void server_free(void *data)
{
    ModuleServer *server = data;
    g_clear_pointer(&server->set, module_set_free);
    g_clear_pointer(&server->latest, g_ptr_array_unref);
    g_free(server);
}

ModuleServer *module_server_new(Agent *agent, const Kernel *kernel)
{
    ModuleServer *server = g_new(ModuleServer, 1);
    *server = (ModuleServer){.agent = agent, .kernel = kernel};
    agent_set_answerer(agent, answer_question, server, server_free);
    return server;
}

static gboolean load_one(const ModuleServer *server, const KernelModule *module, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (agent_load_module(server->agent, module->name, module->contents, NULL, &failure))
        return TRUE;
    int cause =
        g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED) ? agent_errno(server->agent) : 0;
    if (cause == EEXIST && !module->is_own)
        return TRUE;
    if (cause == EEXIST)
        g_prefix_error(&failure, "the guest has loaded the kernel's own %s: ", module->name);
    else if ((cause == ENOEXEC || cause == ENOENT || cause == EINVAL) && module->is_own)
        g_prefix_error(&failure, "was %s built for Linux %s? The kernel's log has the details: ",
                       module->name, server->kernel->release);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gboolean module_server_load(ModuleServer *server, const char *const *names, gboolean required,
                            GError **error)
{
    g_autoptr(GPtrArray) modules = module_set_read(set_of(server), names, required, error);
    for (guint i = 0; modules && i < modules->len; i++)
        if (!load_one(server, modules->pdata[i], error))
            return FALSE;
    return modules != NULL;
}
