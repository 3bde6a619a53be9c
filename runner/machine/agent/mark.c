#include "runner/machine/agent/mark.h"

#include "runner/machine/agent/link.h"

struct AgentMark {
    guint32 last_id;
    GBytes *unfinished; /* the start of a frame */
};

AgentMark *agent_mark_new(const Agent *agent)
{
    if (agent->broken || wire_size(&agent->out) || agent->questions.name ||
        agent_ping_sent_us(agent))
        return NULL;
    AgentMark *mark = g_new(AgentMark, 1);
    *mark = (AgentMark){.last_id = agent->last_id,
                        .unfinished = g_bytes_new(wire_head(&agent->in), wire_size(&agent->in))};
    return mark;
}

void agent_mark_free(AgentMark *mark)
{
    g_bytes_unref(mark->unfinished);
    g_free(mark);
}

void agent_go_on_from(Agent *agent, const AgentMark *mark)
{
    agent->last_id = agent->held_up_to = mark->last_id;
    gsize size;
    const void *bytes = g_bytes_get_data(mark->unfinished, &size);
    if (size)
        wire_append(&agent->in, bytes, size);
}

void agent_adopt(Agent *agent, guint32 spawn, const SpawnSpec *spec)
{
    link_add_spawn(agent, spawn, spec);
    WireQueue held = agent->held;
    agent->held = (WireQueue){0};
    for (Frame frame; wire_take(&held, &frame) == WIRE_FRAME;)
        link_handle_event(agent, &frame);
    wire_clear(&held);
}
