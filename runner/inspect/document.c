#include "runner/inspect/document.h"

#include "runner/base/text.h"
#include "runner/inspect/bpf/render.h"

#define DOCUMENT_FORMAT 1

static void note_line(GString *text, const char *label, const char *value)
{
    if (value)
        render_line(text, "%-10s %s", label, value);
}

static void notes_text(const SnapshotNotes *notes, const char *snapshot, GString *text)
{
    g_autofree char *when = text_duration((double)notes->run_us);
    g_string_append_c(text, '\n');
    note_line(text, "scenario", notes->scenario);
    note_line(text, "kernel", notes->release);
    render_line(text, "%-10s %s into the run%s%s", "captured", when, notes->trigger ? ": " : "",
                notes->trigger ? notes->trigger : "");
    for (char **reason = notes->reasons; reason && *reason; reason++) {
        g_auto(GStrv) lines = g_strsplit(*reason, "\n", -1);
        for (char **line = lines; *line; line++)
            note_line(text, line == lines ? "reason" : "", *line);
    }
    note_line(text, "snapshot", snapshot);
    note_line(text, "reproduce", notes->reproduce);
}

static void notes_json(const SnapshotNotes *notes, const char *snapshot, JsonOut *json)
{
    static const char *const none[] = {NULL};
    json_out_string(json, "scenario", notes->scenario);
    json_out_string(json, "release", notes->release);
    json_out_string(json, "root", notes->root);
    json_out_uint(json, "t_us", notes->run_us);
    json_out_string(json, "trigger", notes->trigger);
    json_out_strings(json, "reasons", notes->reasons ? (const char *const *)notes->reasons : none);
    json_out_string(json, "snapshot", snapshot);
    json_out_string(json, "reproduce", notes->reproduce);
}

void document_write(GuestView *guest, const char *snapshot, GString *text, JsonOut *json)
{
    const Section *diagnosis = section_find("why");
    json_out_object(json, NULL);
    json_out_uint(json, "format", DOCUMENT_FORMAT);
    diagnosis->write(guest, NULL, &(SectionOut){.text = text, .json = json, .key = "diagnosis"},
                     NULL);
    notes_text(guest_view_notes(guest), snapshot, text);
    notes_json(guest_view_notes(guest), snapshot, json);

    /* The name of each section that cannot be read, and then the reason. */
    g_autoptr(GPtrArray) absent = g_ptr_array_new_with_free_func(g_free);
    for (const Section *section = sections_all(); section->name; section++) {
        if (section == diagnosis || section->argument)
            continue;
        g_autoptr(GError) error = NULL;
        g_string_append_printf(text, "\n== %s: %s ==\n", section->name, section->summary);
        if (section->write(guest, NULL,
                           &(SectionOut){.text = text, .json = json, .key = section->name}, &error))
            continue;
        render_line(text, "(absent: %s)", error->message);
        json_out_null(json, section->name);
        g_ptr_array_add(absent, g_strdup(section->name));
        g_ptr_array_add(absent, g_strdup(error->message));
    }
    json_out_object(json, "absent");
    for (guint i = 0; i < absent->len; i += 2)
        json_out_string(json, absent->pdata[i], absent->pdata[i + 1]);
    json_out_end(json);
    json_out_end(json);
}
