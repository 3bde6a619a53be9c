/* The flight recorder: the last scheduling events on each CPU, out of a frozen guest's memory or
 * a snapshot. It runs in a guest whose trace policy turns it on. */
#pragma once

#include "host/kernel/target.h"
#include "runner/base/json/writer.h"

typedef struct FlightRecording FlightRecording;

/* HOST_ERROR_MISSING, with a message that says how to turn it on, if it does not run. */
FlightRecording *flight_read(Target *target, GError **error);
void flight_free(FlightRecording *flight);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlightRecording, flight_free)

/* Appends the last @per_cpu events of each CPU, oldest first, safe for a terminal and with no
 * heading. Ages count back from @now_ns on the guest's scheduler clock; from the newest event if
 * that is 0. */
void flight_write_text(const FlightRecording *flight, guint64 now_ns, guint per_cpu, GString *text);

/* Writes every event, as [{"cpu": 0, "events": [{"age_us": 12.5, "kind": "switch", ...}]}]. */
void flight_write_json(const FlightRecording *flight, guint64 now_ns, JsonOut *out,
                       const char *key);
