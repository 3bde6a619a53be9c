/* Gives a machine its layout, or as much of it as the host and the kernel allow. */
#include "runner/base/error.h"
#include "runner/machine/private.h"

/* Most commands can do without the host's userland, since they are then copied in. Another root
 * file system is what the user came to test, and a share has no stand-in. */
static gboolean fall_back(Machine *machine, const GError *cause)
{
    if (g_strcmp0(machine->layout->userland, USERLAND_HOST) != 0 || error_is_usage(cause))
        return FALSE;
    machine->boot.userland_note = g_strdup_printf(
        "the host's userland cannot be shown, so this is the minimal guest (%s)", cause->message);
    return TRUE;
}

static gboolean refuse(const Machine *machine, GError **error)
{
    const GPtrArray *exports = machine->layout->exports;
    if (layout_is_foreign(machine->layout))
        g_prefix_error(error, "cannot show the userland %s: ", machine->layout->userland);
    else if (!error_is_usage(*error))
        g_prefix_error(error, "cannot share %s (--include copies a folder in instead): ",
                       ((const Export *)exports->pdata[exports->len - 1])->host_path);
    return FALSE;
}

gboolean machine_serve_folders(Machine *machine, GError **error)
{
    Layout *layout = machine->layout;
    if (!layout || !layout->exports->len)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    machine->shares =
        share_server_new(layout, machine->options.share_via, machine->kernel, &failure);
    if (machine->shares)
        return TRUE;
    if (fall_back(machine, failure)) {
        layout_drop_userland(layout);
        return machine_serve_folders(machine, error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return refuse(machine, error);
}

gboolean machine_mount_folders(Machine *machine, GError **error)
{
    const char *note = share_server_note(machine->shares);
    if (note && !machine->ui->quiet)
        ui_note(machine->ui, "%s", note);
    g_autoptr(GError) failure = NULL;
    if (share_server_mount(machine->shares, machine->vm, machine->agent, &failure))
        return share_server_place(machine->shares, machine->agent, error);
    /* A kernel whose config is unknown shows only now what it lacks. */
    gboolean refused = g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED);
    const GPtrArray *exports = machine->layout->exports;
    if (refused && ((const Export *)exports->pdata[exports->len - 1])->access == EXPORT_OVERLAID &&
        fall_back(machine, failure)) {
        layout_drop_userland(machine->layout);
        return TRUE;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return refused && refuse(machine, error);
}
