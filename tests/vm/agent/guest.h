/* A booted guest, for tests that talk to its agent themselves. */
#pragma once

#include "tests/support/live.h"
#include "tests/support/process.h"

/* How long a test waits for something that is bound to happen. */
#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)

/* Runs a command in the guest's shell, which must succeed, and returns its output. */
char *guest_shell(Machine *machine, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What the callbacks of a spawn were told. */
typedef struct {
    guint32 id;
    GString *out, *err;
    gboolean ended;
    SpawnExit end;
} Watched;

Watched *guest_spawn(Machine *machine, SpawnSpec spec);

/* Lets the guest run for a moment. */
void guest_turn(Machine *machine);
void guest_await_output(Machine *machine, const Watched *watched, const char *text);
void guest_await_end(Machine *machine, const Watched *watched);

/* As run_scenario(), but the run outlasts its duration until its commands have ended, however slow
 * the host is. */
Outcome *run_until_commands_end(const char *yaml);

#define SHELL(command) ((const char *const[]){AGENT_SHELL, command, NULL})

/* For a call whose last argument is &error, where error is the test's own. */
#define assert_done(call) ck_assert_msg(call, "%s", error ? error->message : "no error was set")
