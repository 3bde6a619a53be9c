#include "runner/machine/agent/files/loader.h"

#include "runner/base/process/resources.h"

GStrvBuilder *loader_command(Payload *payload, const char *tool, GError **error)
{
    g_autofree char *path = resource_find("coldread-loader", "guest/loader/coldread-loader", error);
    g_autofree char *guest_path = path ? payload_add_program(payload, path, NULL, error) : NULL;
    if (!guest_path)
        return NULL;
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, guest_path, tool, NULL);
    return command;
}
