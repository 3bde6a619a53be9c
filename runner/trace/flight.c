#include "runner/trace/flight.h"

Flight *flight_read(G_GNUC_UNUSED Target *target, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the flight recorder is off");
    return NULL;
}

void flight_free(Flight *flight)
{
    g_free(flight);
}

void flight_write_text(G_GNUC_UNUSED const Flight *flight, G_GNUC_UNUSED guint64 now_ns,
                       G_GNUC_UNUSED guint per_cpu, G_GNUC_UNUSED GString *text)
{
}

void flight_write_json(G_GNUC_UNUSED const Flight *flight, G_GNUC_UNUSED guint64 now_ns,
                       JsonOut *out, const char *key)
{
    json_out_null(out, key);
}
