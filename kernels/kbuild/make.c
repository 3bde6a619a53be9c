#include "kernels/kbuild/make.h"

#define REPORT_EVERY_US (20 * G_USEC_PER_SEC)

static void take_line(const char *line, void *data)
{
    Make *make = data;
    const char *file = strrchr(line, ' ');
    gint64 now_us = g_get_monotonic_time();

    fprintf(make->log, "%s\n", line);
    fflush(make->log);
    if (g_str_has_prefix(line, "  LD ") && g_str_equal(file, " vmlinux.o"))
        listener_tell(&make->request->stages, "linking");
    if (!g_str_has_prefix(line, "  CC ") && !g_str_has_prefix(line, "  AS "))
        return;

    gboolean due = now_us - make->reported_us >= REPORT_EVERY_US;
    if (due)
        make->reported_us = now_us;
    listener_tell(due ? &make->request->stages : &make->request->files, "compiling file %u:%s",
                  ++make->compiled, file);
}

gboolean make_run(Make *make, const char *const *arguments, GError **error)
{
    guint jobs = make->request->jobs ? make->request->jobs : g_get_num_processors();
    g_autofree char *parallel = g_strdup_printf("-j%u", jobs);
    g_autofree char *output = g_strconcat("O=", make->objects, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "make", "-C", make->tree, output, parallel, NULL);
    if (make->request->variables)
        g_strv_builder_addv(builder, (const char **)make->request->variables);
    g_strv_builder_addv(builder, (const char **)arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    ToolOptions options = {
        /* A new host name, as each CI job has, would otherwise relink the kernel. */
        .environment = ARGV("KBUILD_BUILD_USER=coldread", "KBUILD_BUILD_HOST=coldread"),
        .lines = {.function = take_line, .data = make},
    };
    make->reported_us = g_get_monotonic_time();
    return tool_run((const char *const *)argv, &options, error);
}

void make_warn_of_missing_tools(const Listener *warnings)
{
    static const char *const tools[] = {"make", "gcc", "flex", "bison", "bc", "pahole", "lz4"};
    g_autoptr(GString) missing = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_autofree char *path = g_find_program_in_path(tools[i]);
        if (!path)
            g_string_append_printf(missing, " %s", tools[i]);
    }
    if (missing->len)
        listener_tell(warnings, "the build may need tools that are missing: apt-get install%s",
                      missing->str);
}
