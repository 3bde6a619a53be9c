/* The guest's side: the mounts that turn the server's exports into the layout. The root stays in
 * RAM, so the agent's own paths never wait for the host, or for a starved worker thread. */
#include "runner/machine/share/private.h"

#include "runner/base/error.h"

#include <sys/mount.h>

#define EXPORTS AGENT_HOME "/exports"
#define OVERLAYS AGENT_HOME "/overlays"
#define NINEP_OPTIONS "trans=virtio,version=9p2000.L,msize=512000"

/* The host's modules are another kernel's, even where the release is the same. */
#define MODULES "/lib/modules"

static void mount_exports(const ShareServer *server, AgentBatch *batch)
{
    if (server->device.virtiofs_socket) {
        agent_batch_mount(batch, EXPORTS,
                          &(GuestMount){.source = VM_SHARE_TAG, .type = "virtiofs"});
        return;
    }
    for (guint i = 0; i < server->layout->exports->len; i++) {
        const Export *export = server->layout->exports->pdata[i];
        g_autofree char *place = g_strdup_printf(EXPORTS "/%u", i);
        g_autofree char *tag = g_strdup_printf(VM_SHARE_TAG "%u", i);
        agent_batch_mount(batch, place,
                          &(GuestMount){.source = tag,
                                        .type = "9p",
                                        .options = export->access == EXPORT_OVERLAID
                                                       ? NINEP_OPTIONS ",cache=loose"
                                                       : NINEP_OPTIONS});
    }
}

/* To an ordinary user's server, root's files are nobody's. A set-user-ID mount(8) would then run as
 * nobody, so the bit is never honoured. */
static void mount_overlay(const Export *export, guint index, AgentBatch *batch)
{
    g_autofree char *upper = g_strdup_printf(OVERLAYS "/%u.upper", index);
    g_autofree char *work = g_strdup_printf(OVERLAYS "/%u.work", index);
    g_autofree char *place = g_strdup_printf(OVERLAYS "/%u", index);
    g_autofree char *options =
        g_strdup_printf("lowerdir=" EXPORTS "/%u,upperdir=%s,workdir=%s", index, upper, work);
    agent_batch_mkdir_mode(batch, upper, export->mode);
    agent_batch_mkdir(batch, work);
    agent_batch_mount(batch, place,
                      &(GuestMount){.source = "overlay",
                                    .type = "overlay",
                                    .flags = MS_NOSUID | MS_NOATIME,
                                    .options = options});
}

gboolean share_server_mount(ShareServer *server, Vm *vm, Agent *agent, GError **error)
{
    const GPtrArray *exports = server->layout->exports;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    if (server->device.virtiofs_socket && !share_server_plug(server, vm, agent, batch, error))
        return FALSE;
    mount_exports(server, batch);
    for (guint i = 0; i < exports->len; i++)
        if (((const Export *)exports->pdata[i])->access == EXPORT_OVERLAID)
            mount_overlay(exports->pdata[i], i, batch);
    if (!share_server_finish_copies(server, error))
        return FALSE;
    if (agent_batch_run(agent, batch, NULL, error))
        return TRUE;
    if (server->note)
        g_prefix_error(error, "%s: ", server->note);
    return FALSE;
}

static void bind(AgentBatch *batch, const char *source, const char *place)
{
    agent_batch_mount(batch, place, &(GuestMount){.source = source, .flags = MS_BIND});
}

static void place_export(const Export *export, guint index, AgentBatch *batch)
{
    g_autofree char *source =
        g_strdup_printf("%s/%u", export->access == EXPORT_OVERLAID ? OVERLAYS : EXPORTS, index);
    for (char **part = export->parts; part && *part; part++) {
        g_autofree char *from = g_build_filename(source, *part, NULL);
        g_autofree char *place = g_build_filename(export->guest_path, *part, NULL);
        bind(batch, from, place);
    }
    if (!export->parts)
        bind(batch, source, export->guest_path);
    if (export->access == EXPORT_READ_ONLY)
        agent_batch_mount(batch, export->guest_path,
                          &(GuestMount){.flags = MS_REMOUNT | MS_BIND | MS_RDONLY});
}

/* What every guest has, whatever its userland lacks. */
static void complete_userland(const Layout *layout, AgentBatch *batch)
{
    if (layout_root_has(layout, MODULES, TRUE))
        agent_batch_mount(batch, MODULES,
                          &(GuestMount){.source = "tmpfs", .type = "tmpfs", .options = "mode=755"});
    if (!layout_root_has(layout, AGENT_BUSYBOX, TRUE))
        agent_batch_symlink(batch, AGENT_BUSYBOX, AGENT_APPLETS "/busybox");
    if (layout_is_foreign(layout))
        agent_batch_mkdir_mode(batch, "/var/tmp", 01777);
    else if (layout_export_at(layout, "/etc")) {
        g_autoptr(GBytes) hosts = g_bytes_new_static(AGENT_HOSTS, strlen(AGENT_HOSTS));
        agent_batch_put(batch, "/etc/hosts", 0644, hosts);
    }
}

gboolean share_server_place(const ShareServer *server, Agent *agent, GError **error)
{
    const Layout *layout = server->layout;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    if (layout->userland)
        bind(batch, "/usr/bin", AGENT_APPLETS);
    for (guint i = 0; i < layout->system_count; i++)
        place_export(layout->exports->pdata[i], i, batch);
    /* Before the shares, so that no link lands in the host's folder. */
    for (guint i = 0; i < layout->links->len; i++) {
        const GuestLink *link = layout->links->pdata[i];
        agent_batch_symlink(batch, link->guest_path, link->target);
    }
    if (layout->userland)
        complete_userland(layout, batch);
    for (guint i = layout->system_count; i < layout->exports->len; i++)
        place_export(layout->exports->pdata[i], i, batch);
    return agent_batch_run(agent, batch, NULL, error);
}
