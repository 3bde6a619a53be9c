/* coldread-loader scheduler OBJECT [NAME=VALUE]...
 *
 * Loads a struct_ops object, and keeps it attached until SIGINT or SIGTERM. */
#include "guest/schedulers/loader.h"
#include "guest/loader/tools.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

/* libbpf reports the verifier's log as a warning. */
__attribute__((format(printf, 2, 0))) static int print_warnings(enum libbpf_print_level level,
                                                                const char *format, va_list values)
{
    return level == LIBBPF_WARN ? vfprintf(stderr, format, values) : 0;
}

static struct bpf_object *open_with_settings(const char *path, char **settings)
{
    struct bpf_object *object = adapt_open(path);
    for (; object && *settings; settings++) {
        if (!settings_apply(object, *settings)) {
            bpf_object__close(object);
            return NULL;
        }
    }
    return object;
}

static struct bpf_object *load(const char *path, char **settings)
{
    struct bpf_object *object = open_with_settings(path, settings);
    if (!object)
        return NULL;
    int result = bpf_object__load(object);
    /* Reading the kernel's BTF once more is slow under emulation, so it waits for a need. */
    if (result == -ENOTSUP) {
        bpf_object__close(object);
        object = open_with_settings(path, settings);
        if (object && adapt_to_kernel(object))
            result = bpf_object__load(object);
    }
    if (result == 0)
        return object;
    fprintf(stderr, "cannot load %s: %s\n", path, strerror(-result));
    bpf_object__close(object);
    return NULL;
}

/* Those whose section names a place to attach them, such as a tracepoint. */
static bool attach_other_programs(struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__type(program) == BPF_PROG_TYPE_STRUCT_OPS ||
            !bpf_program__autoload(program) || bpf_program__attach(program) || errno == EOPNOTSUPP)
            continue;
        fprintf(stderr, "cannot attach %s: %s\n", bpf_program__name(program), strerror(errno));
        return false;
    }
    return true;
}

static bool attach_operations(struct bpf_object *object)
{
    bool any = false;
    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        if (bpf_map__type(map) != BPF_MAP_TYPE_STRUCT_OPS)
            continue;
        if (!adapt_attach(map))
            return false;
        any = true;
    }
    if (!any)
        fprintf(stderr, "the object has no .struct_ops or .struct_ops.link section\n");
    return any;
}

int scheduler_tool(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s OBJECT [NAME=VALUE]...\n", argv[0]);
        return 2;
    }
    libbpf_set_print(print_warnings);
    adapt_libbpf();
    struct bpf_object *object = load(argv[1], argv + 2);
    if (!object || !attach_other_programs(object) || !attach_operations(object))
        return 1;

    sigset_t endings;
    int ending;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return sigwait(&endings, &ending);
}
