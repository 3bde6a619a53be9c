#include "kernels/kernel.h"
#include "runner/base/error.h"
#include "runner/base/json/writer.h"
#include "runner/base/text.h"
#include "runner/base/ui.h"
#include "runner/commands/kernel/actions.h"

static const struct {
    const char *name;
    gsize offset;
} facts[] = {
    {"kernel", offsetof(Kernel, spec)},        {"release", offsetof(Kernel, release)},
    {"origin", offsetof(Kernel, origin)},      {"sha256", offsetof(Kernel, sha256)},
    {"image", offsetof(Kernel, image_path)},   {"btf", offsetof(Kernel, btf_path)},
    {"config", offsetof(Kernel, config_path)}, {"modules", offsetof(Kernel, modules_dir)},
    {"vmlinux", offsetof(Kernel, elf_path)},
};

static const char *fact_value(const Kernel *kernel, gsize index)
{
    return G_STRUCT_MEMBER(const char *, kernel, facts[index].offset);
}

static void print_json(const Kernel *kernel)
{
    g_autoptr(JsonOut) out = json_out_new(stdout, 2);

    json_out_object(out, NULL);
    json_out_int(out, "format", 1);
    for (gsize i = 0; i < G_N_ELEMENTS(facts); i++)
        json_out_string(out, facts[i].name, fact_value(kernel, i));
    json_out_object(out, "features");
    for (const char *const *name = kernel_feature_names(); *name; name++) {
        g_autofree char *reason = NULL;
        json_out_object(out, *name);
        json_out_bool(out, "present", kernel_has_feature(kernel, *name, &reason));
        json_out_string(out, "reason", reason);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

static void print_text(const Kernel *kernel)
{
    for (gsize i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *value = fact_value(kernel, i);
        g_autofree char *safe = text_safe(value ? value : "(not found)");
        printf("%-8s %s\n", facts[i].name, safe);
    }
    putchar('\n');
    for (const char *const *name = kernel_feature_names(); *name; name++) {
        g_autofree char *reason = NULL;
        gboolean present = kernel_has_feature(kernel, *name, &reason);
        printf("%-15s %s%s%s%s%s\n", *name, ui_style(stdout, present ? STYLE_GOOD : STYLE_WARN),
               present ? "yes" : "no", ui_style(stdout, STYLE_PLAIN), present ? "" : ": ",
               present ? "" : reason);
    }
}

static int info_main(int argc, char **argv)
{
    Ui ui = {0};
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;

    if (!action_parse(&kernel_info_action, entries, 0, 1, &argc, &argv, &error))
        return error_report(error);

    g_autofree char *spec = argc > 1 ? g_strdup(argv[1]) : kernel_default_spec();
    g_autoptr(Kernel) kernel = kernel_open(spec, ui_progress_line, &ui, &error);
    ui_clear(&ui);
    if (!kernel)
        return error_report(error);
    (json ? print_json : print_text)(kernel);
    return 0;
}

const Command kernel_info_action = {.name = "kernel info",
                                    .arguments = "[KERNEL]",
                                    .summary = "say what a kernel is and what it can do",
                                    .main = info_main};
