/* The writers behind the table of sections, and what they share. */
#pragma once

#include "runner/inspect/bpf/render.h"
#include "runner/inspect/sections.h"

gboolean show_runqueues(GuestView *guest, const char *argument, const SectionOut *out,
                        GError **error);
gboolean show_cpus(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_tasks(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_task(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_waiters(GuestView *guest, const char *argument, const SectionOut *out,
                      GError **error);
gboolean show_stacks(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_stack(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_flight(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_calls(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_task_calls(GuestView *guest, const char *argument, const SectionOut *out,
                         GError **error);
gboolean show_printk(GuestView *guest, const char *argument, const SectionOut *out, GError **error);
gboolean show_log(GuestView *guest, const char *argument, const SectionOut *out, GError **error);

/* A line for the diagnosis on @task's last callback, not yet safe for a terminal; NULL if none is
 * on record. Free with g_free(). */
char *show_last_callback(GuestView *guest, const Task *task);

/* LogRecords as dmesg prints them. */
void show_log_text(const GArray *records, GString *text);

/* The stack of @task as indented lines, and as members of an object. Where it cannot be read, the
 * reason stands in its place. */
void show_stack_text(GuestView *guest, const Task *task, GString *text);
void show_stack_members(GuestView *guest, const Task *task, JsonOut *json);
