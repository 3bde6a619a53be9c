#include "runner/monitors/sched/source.h"
#include "host/base/files.h"
#include "kernels/image/elf.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/monitors/sched/object.h"

static const char *const shipped_names[] = {"fifo", "vtime", NULL};

void scheduler_source_free(SchedulerSource *source)
{
    if (!source)
        return;
    g_free(source->label);
    g_free(source->path);
    g_free(source->caveat);
    g_strfreev(source->arguments);
    g_strfreev(source->env);
    g_free(source->folder);
    g_free(source);
}

static char *locate(const char *what, const char *folder, GError **error)
{
    if (g_strv_contains(shipped_names, what)) {
        g_autofree char *installed = g_strdup_printf("schedulers/%s.bpf.o", what);
        g_autofree char *in_tree = g_build_filename("guest", installed, NULL);
        return resource_find(installed, in_tree, error);
    }
    g_autofree char *path = g_canonicalize_filename(what, folder);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    if (!strchr(what, '/') && payload_check_program(NULL, what, folder, NULL))
        return g_strdup(what);

    g_autofree char *names = g_strjoinv(", ", (char **)shipped_names);
    if (strchr(what, '/'))
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "the scheduler %s %s", what,
                    g_file_test(path, G_FILE_TEST_EXISTS) ? "is not a file" : "does not exist");
    else
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "the scheduler \"%s\" is not a file, a program in PATH or a shipped one (%s)",
                    what, names);
    return NULL;
}

static gboolean has_section(GBytes *file, const char *name)
{
    g_autoptr(GBytes) section = elf_file_section(file, name);
    return section != NULL;
}

static gboolean check_object(const SchedulerSource *source, GBytes *file, GError **error)
{
    gsize size;
    const Elf64_Ehdr *header = g_bytes_get_data(file, &size);
    if (header->e_shoff > size || size - header->e_shoff < header->e_shnum * sizeof(Elf64_Shdr))
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s is cut short", source->path);
    /* A "?" tells libbpf not to create that map unless it is asked to. */
    if (!has_section(file, ".struct_ops") && !has_section(file, ".struct_ops.link") &&
        !has_section(file, "?.struct_ops") && !has_section(file, "?.struct_ops.link"))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s is a BPF object, but no scheduler: it has no .struct_ops or "
                           ".struct_ops.link section",
                           source->path);
    if (!has_section(file, ".BTF"))
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s has no BTF; compile it with -g",
                           source->path);
    for (char **argument = source->arguments; *argument; argument++) {
        if (!g_regex_match_simple("^[A-Za-z_]\\w*=.", *argument, G_REGEX_RAW, 0))
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "%s is a BPF object, whose arguments set its global variables as "
                               "NAME=VALUE; \"%s\" does not",
                               source->label, *argument);
    }
    return TRUE;
}

static gboolean examine(SchedulerSource *source, GError **error)
{
    if (!g_path_is_absolute(source->path))
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) file = files_map(source->path, &failure);
    if (!file)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s", failure->message);

    gsize size;
    const char *bytes = g_bytes_get_data(file, &size);
    const Elf64_Ehdr *elf = size >= sizeof *elf && memcmp(bytes, ELFMAG, SELFMAG) == 0
                                ? (const Elf64_Ehdr *)bytes
                                : NULL;
    source->is_object = elf && elf->e_machine == EM_BPF;
    if (source->is_object)
        return check_object(source, file, error) && object_check_loader(source, file, error);
    if (elf && elf->e_type == ET_REL)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s is not compiled for BPF; use clang -target bpf", source->path);
    if (!elf && (size < 2 || memcmp(bytes, "#!", 2) != 0))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the scheduler %s is neither a BPF object nor a program", source->path);
    return payload_check_program(NULL, source->path, NULL, error);
}

SchedulerSource *scheduler_source_new(const char *what, const char *const *arguments,
                                      const char *folder, GError **error)
{
    g_autoptr(SchedulerSource) source = g_new0(SchedulerSource, 1);
    source->label = g_path_get_basename(what);
    source->arguments = arguments ? g_strdupv((char **)arguments) : g_new0(char *, 1);
    source->folder = g_canonicalize_filename(folder ? folder : ".", NULL);
    source->path = locate(what, source->folder, error);
    return source->path && examine(source, error) ? g_steal_pointer(&source) : NULL;
}

SchedulerSource *scheduler_source_from_spec(const SchedulerSpec *spec, const char *folder,
                                            GError **error)
{
    const char *what = spec->argv ? spec->argv[0] : spec->object ? spec->object : spec->name;
    g_autoptr(SchedulerSource) source =
        scheduler_source_new(what, spec->argv ? spec->argv + 1 : NULL, folder, error);
    if (source && spec->object && !source->is_object) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "%s is a program, not a BPF object; give it as \"run\"", what);
    } else if (source) {
        source->env = g_strdupv((char **)spec->env);
        return g_steal_pointer(&source);
    }
    g_autofree char *where = location_text(spec->location);
    g_prefix_error(error, "%s: ", where);
    return NULL;
}

char **scheduler_source_send(const SchedulerSource *source, Payload *payload, GError **error)
{
    g_autofree char *path = source->is_object
                                ? payload_add_path(payload, source->path, NULL, error)
                                : payload_add_program(payload, source->path, NULL, error);
    if (!path)
        return NULL;
    g_autoptr(GStrvBuilder) command =
        source->is_object ? loader_command(payload, "scheduler", error) : g_strv_builder_new();
    if (!command)
        return NULL;
    g_strv_builder_add(command, path);
    g_strv_builder_addv(command, (const char **)source->arguments);
    return g_strv_builder_end(command);
}
