/* A pump answers at most one question, and only once the guest has taken the answer before. So a
 * guest can neither hold up the caller's loop nor fill the host's memory by asking. */
#include "runner/machine/agent/link.h"

#include <string.h>

void agent_set_answerer(Agent *agent, AgentAnswerer answerer, void *data, GDestroyNotify free_data)
{
    agent->questions.answerer = answerer;
    agent->questions.data = data;
    agent->questions.free_data = free_data;
}

void questions_take(Questions *questions, Frame *frame)
{
    guint64 kind = frame_number(frame);
    const char *name = frame_string(frame);
    frame->bad |=
        questions->name || kind >= QUESTION_KIND_COUNT || strlen(name) >= QUESTION_MAX_NAME;
    if (frame->bad)
        return;
    questions->kind = kind;
    questions->name = g_strdup(name);
}

void questions_answer(Questions *questions, WireQueue *out)
{
    if (!questions->name || wire_size(out) > PROTOCOL_INPUT_WINDOW * 2)
        return;
    g_autofree char *name = g_steal_pointer(&questions->name);
    WireQueue answer = {0};
    if (questions->answerer)
        questions->answerer(questions->kind, name, &answer, questions->data);

    size_t size;
    do {
        size = MIN(wire_size(&answer), PROTOCOL_CHUNK);
        wire_begin(out, NOTICE_ANSWER, 0);
        wire_put_bytes(out, wire_head(&answer), size);
        wire_end(out);
        wire_consume(&answer, size);
    } while (size > 0);
    wire_clear(&answer);
}

void questions_clear(Questions *questions)
{
    g_free(questions->name);
    if (questions->free_data)
        questions->free_data(questions->data);
}
