/* Stands in for the guest's agent. It runs inside the host's waits, so it needs no thread. */
#pragma once

#include "guest/wire.h"
#include "runner/machine/agent/agent.h"
#include "tests/support/test.h"

typedef struct FakeGuest FakeGuest;

/* Answers one request, by adding frames to guest->out. */
typedef void (*FakeAnswer)(FakeGuest *guest, Frame *request);

struct FakeGuest {
    Agent *agent;
    FakeAnswer answer;
    int fd;
    WireQueue in, out;
    guint requests, waits;
};

/* A wait in which the guest has nothing to say ends with AGENT_ERROR_TIMEOUT. */
FakeGuest *fake_guest_new(FakeAnswer answer);

/* Sends what is in guest->out, as far as the socket takes it. */
void fake_guest_flush(FakeGuest *guest);

void fake_guest_done(FakeGuest *guest, guint32 id);
void fake_guest_data(FakeGuest *guest, guint32 id, const char *text);
void fake_guest_refuse(FakeGuest *guest, guint32 id, int cause);

#define assert_agent_error(error, code)                                                            \
    ck_assert_msg(g_error_matches(error, AGENT_ERROR, code), "got: %s",                            \
                  (error) ? (error)->message : "no error")
