/* The writers behind the table of sections, and what they share. */
#pragma once

#include "runner/postmortem/sections.h"
#include "runner/sched/show/render_parts.h"

gboolean show_runqueues(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_cpus(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_tasks(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_task(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_stacks(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_stack(Scene *scene, const char *argument, const SectionOut *out, GError **error);
gboolean show_log(Scene *scene, const char *argument, const SectionOut *out, GError **error);

/* LogRecords as dmesg prints them. */
void show_log_text(const GArray *records, GString *text);

/* An address goes into JSON as a string, since a JSON number cannot be trusted with 64 bits. */
void show_address(JsonOut *json, const char *key, guint64 value);

/* The task whose pid is @argument. */
const Task *show_find_task(Scene *scene, const char *argument, GError **error);

/* The stack of @task as indented lines, and as members of an object. Where it cannot be read, the
 * reason stands in its place. */
void show_stack_text(Scene *scene, const Task *task, GString *text);
void show_stack_members(Scene *scene, const Task *task, JsonOut *json);
