#include "runner/machine/system/ports.h"

/* With the state that such a socket has: TCP_LISTEN, or TCP_CLOSE for UDP without a peer. */
static const struct {
    const char *path, *state;
} tables[] = {
    {"/proc/net/tcp", "0A"},
    {"/proc/net/tcp6", "0A"},
    {"/proc/net/udp", "07"},
    {"/proc/net/udp6", "07"},
};

gboolean port_is_open(Agent *agent, guint port, gboolean *is_open, GError **error)
{
    *is_open = FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && !*is_open; i++) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *text = agent_read_text(agent, tables[i].path, &failure);
        /* A kernel without IPv6 refuses two of them. */
        if (!text && !g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        /* A line begins "0: 00000000:1F90 00000000:0000 0A". */
        g_autofree char *pattern = g_strdup_printf(":%04X 0+:0000 %s ", port, tables[i].state);
        *is_open = text && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
    }
    return TRUE;
}
