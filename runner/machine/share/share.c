/* The server's life, and the choice of a transport. */
#include "runner/machine/share/private.h"

#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/error.h"
#include "runner/machine/share/public_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RAM_FREE_BYTES (512 << 20)

static const Transport transports[] = {
    {.name = "virtiofs",
     .serve = virtiofsd_start,
     .kernel_options = {"VIRTIO_FS"},
     .modules = {"virtiofs"}},
    {.name = "9p",
     .serve = ninep_offer,
     .kernel_options = {"9P_FS", "NET_9P_VIRTIO"},
     .modules = {"9pnet_virtio", "9p"}},
};

gboolean share_check_transport(const char *name, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(transports); i++)
        if (g_str_equal(name, transports[i].name))
            return TRUE;
    return runner_fail(error, RUNNER_ERROR_USAGE, "--share-via takes virtiofs or 9p, not \"%s\"",
                       name);
}

/* With no config to go by, the mount will tell. */
static gboolean require_options(const Kernel *kernel, const char *const *options, GError **error)
{
    for (; *options; options++) {
        const char *value = kernel_config_value(kernel, *options);
        if (g_strcmp0(value, "n") == 0)
            return runner_fail(error, RUNNER_ERROR_BROKEN, "the kernel was built without CONFIG_%s",
                               *options);
        if (g_strcmp0(value, "m") == 0 && !kernel->modules_dir)
            return runner_fail(error, RUNNER_ERROR_BROKEN,
                               "CONFIG_%s is a module, and the kernel's modules were not found",
                               *options);
    }
    return TRUE;
}

static gboolean add_sources(ShareServer *server, GError **error)
{
    const GPtrArray *exports = server->layout->exports;
    for (guint i = 0; i < exports->len; i++) {
        const Export *export = exports->pdata[i];
        char *source = export->public_only ? g_strdup_printf("%s/copy-%u", server->folder, i)
                                           : g_strdup(export->host_path);
        g_ptr_array_add(server->sources, source);
        if (export->public_only && (mkdir(source, 0755) != 0 || chmod(source, 0755) != 0))
            return files_fail(error, "create", source);
        if (!view_add(server->view, source, export->access == EXPORT_WRITABLE,
                      server->layout->results, error))
            return FALSE;
    }
    return TRUE;
}

/* A copy of /etc takes ten times as long to remove from a disk. */
static char *make_folder(GError **error)
{
    if (!home_has_room(HOME_RAM_FOLDER, RAM_FREE_BYTES, FALSE))
        return home_make_folder("share-XXXXXX", error);
    g_autofree char *folder = g_strdup(HOME_RAM_FOLDER "/coldread-share-XXXXXX");
    return g_mkdtemp(folder) || files_fail(error, "create", folder) ? g_steal_pointer(&folder)
                                                                    : NULL;
}

static gboolean prepare(ShareServer *server, GError **error)
{
    server->folder = make_folder(error);
    if (!server->folder)
        return FALSE;
    server->janitor = janitor_new((const char *[]){server->folder, NULL}, error);
    if (!server->janitor)
        return FALSE;
    server->view_place = g_build_filename(server->folder, "view", NULL);
    server->log_fd = memfd_create("share.log", MFD_CLOEXEC);
    if (server->log_fd < 0 || fcntl(server->log_fd, F_SETFL, O_APPEND) != 0 ||
        !home_admit_qemu(server->folder) || mkdir(server->view_place, 0700) != 0)
        return files_fail(error, "fill", server->folder);
    return add_sources(server, error);
}

static gboolean serve(ShareServer *server, const char *transport, const Kernel *kernel,
                      GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (const Transport *via = transports; via < transports + G_N_ELEMENTS(transports); via++) {
        g_autoptr(GError) why_not = NULL;
        if (transport && !g_str_equal(transport, via->name))
            continue;
        gboolean served =
            require_options(kernel, via->kernel_options, &why_not) && via->serve(server, &why_not);
        g_free(view_take_log(server->log_fd));
        if (served) {
            server->transport = via;
            if (reasons->len)
                server->note = g_strdup_printf("Sharing over %s (%s)", via->name, reasons->str);
            return TRUE;
        }
        g_string_append_printf(reasons, "%s%s: %s", reasons->len ? "; " : "", via->name,
                               why_not->message);
    }
    return runner_fail(error, RUNNER_ERROR_BROKEN, "%s", reasons->str);
}

ShareServer *share_server_new(const Layout *layout, const char *transport, const Kernel *kernel,
                              GError **error)
{
    g_autoptr(ShareServer) server = g_new(ShareServer, 1);
    *server = (ShareServer){.layout = layout,
                            .arch = kernel->arch,
                            .view = view_new(),
                            .sources = g_ptr_array_new_with_free_func(g_free),
                            .log_fd = -1};
    if ((layout->userland &&
         !require_options(kernel, (const char *const[]){"OVERLAY_FS", NULL}, error)) ||
        !prepare(server, error) || !serve(server, transport, kernel, error))
        return NULL;
    g_autoptr(GStrvBuilder) modules = g_strv_builder_new();
    g_strv_builder_addv(modules, (const char **)server->transport->modules);
    if (layout->userland)
        g_strv_builder_add(modules, "overlay");
    server->modules = g_strv_builder_end(modules);
    return g_steal_pointer(&server);
}

void share_server_free(ShareServer *server)
{
    g_autoptr(GError) unheard = NULL;
    if (!share_server_finish_copies(server, &unheard))
        g_clear_error(&unheard);
    view_stop(&server->pid);
    g_clear_pointer(&server->janitor, janitor_free);
    view_free(server->view);
    if (server->log_fd >= 0)
        close(server->log_fd);
    g_ptr_array_unref(server->sources);
    g_free(server->device.virtiofs_socket);
    g_strfreev(server->device.ninep_folders);
    g_strfreev(server->modules);
    g_strfreev(server->daemon_argv);
    g_free(server->daemon_variable);
    g_free(server->note);
    g_free(server->view_place);
    g_free(server->folder);
    g_free(server);
}

const VmShare *share_server_device(const ShareServer *server)
{
    return &server->device;
}

const char *const *share_server_modules(const ShareServer *server)
{
    return (const char *const *)server->modules;
}

const char *share_server_note(const ShareServer *server)
{
    return server->note;
}

static void *make_copies(void *data)
{
    const ShareServer *server = data;
    GError *error = NULL;
    for (guint i = 0; i < server->sources->len; i++) {
        const Export *export = server->layout->exports->pdata[i];
        if (export->public_only &&
            !public_copy(export->host_path, server->sources->pdata[i], &error))
            break;
    }
    return error;
}

void share_server_start_copies(ShareServer *server)
{
    server->copier = g_thread_new("public copy", make_copies, server);
}

gboolean share_server_finish_copies(ShareServer *server, GError **error)
{
    GError *failure = server->copier ? g_thread_join(g_steal_pointer(&server->copier)) : NULL;
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

void share_server_explain(const ShareServer *server, GError **error)
{
    g_autofree char *said = view_take_log(server->log_fd);
    if (*error && *said)
        g_prefix_error(error, "virtiofsd: %s\n", said);
}
