/* coldread-loader scheduler OBJECT [NAME=VALUE]...
 *
 * Loads a struct_ops object, and keeps it attached until SIGINT or SIGTERM. */
#include "guest/schedulers/loader/loader.h"
#include "guest/loader/tools.h"
#include "guest/schedulers/loader/old_libbpf/old_libbpf.h"

#include <argz.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernel keeps the end of a longer log. libbpf's own buffer grows until the whole log fits,
 * with a pass of the verifier for each size, which takes minutes for a program that is too complex.
 */
static char verifier_log[512 << 10];

/* libbpf reports the verifier's log as a warning. */
__attribute__((format(printf, 2, 0))) static int print_warnings(enum libbpf_print_level level,
                                                                const char *format, va_list values)
{
    return level == LIBBPF_WARN ? vfprintf(stderr, format, values) : 0;
}

/* libbpf reads the bytes that it is given until the object is loaded, so they are never freed. */
static struct bpf_object *open_image(Image *image, const char *path)
{
    char name[BPF_OBJ_NAME_LEN];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(basename(path), "."), basename(path));
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = name, .kernel_log_buf = verifier_log,
                .kernel_log_size = sizeof verifier_log);
    size_t size;
    char *file = image_write(image, &size);
    struct bpf_object *object = file ? links_open(file, size, &options) : NULL;
    if (file && !object)
        fprintf(stderr, "cannot open %s as a BPF object: %s\n", path, strerror(errno));
    return object;
}

/* @kernel may be NULL for an object that needs none of its types. */
static struct bpf_object *open_adapted(Image *image, const char *path, const struct btf *kernel)
{
    bool conventional = conventions_apply_to(image);
    char *unused = NULL;
    size_t unused_size = 0;
    if (kernel)
        kfuncs_resolve(image, kernel);
    bool ready = (!kernel || operations_fit(image, kernel, &unused, &unused_size)) &&
                 (!conventional || conventions_prepare(image)) && arena_create(image);
    struct bpf_object *object = ready ? open_image(image, path) : NULL;
    for (char *name = NULL; object && (name = argz_next(unused, unused_size, name));) {
        struct bpf_program *program = bpf_object__find_program_by_name(object, name);
        if (program)
            bpf_program__set_autoload(program, false);
    }
    free(unused);
    if (object)
        arena_leave_out(object);
    if (!object || !conventional || conventions_fill(object, kernel))
        return object;
    bpf_object__close(object);
    return NULL;
}

/* Reading the kernel's BTF once more is slow under emulation, so it waits for a need: the object's
 * own, or *@fitted. That then says whether it was read. */
static struct bpf_object *open_object(const char *path, char **settings, bool *fitted)
{
    Image image;
    struct bpf_object *object = NULL;
    if (image_open(&image, path)) {
        *fitted = *fitted || conventions_apply_to(&image) || kfuncs_need_kernel_types(&image);
        struct btf *kernel = *fitted ? btf__load_vmlinux_btf() : NULL;
        if (kernel || !*fitted)
            object = open_adapted(&image, path, kernel);
        btf__free(kernel);
    }
    image_close(&image);
    for (; object && *settings; settings++) {
        if (!settings_apply(object, *settings)) {
            bpf_object__close(object);
            return NULL;
        }
    }
    return object;
}

static struct bpf_object *load(const char *path, char **settings, bool fitted)
{
    struct bpf_object *object = open_object(path, settings, &fitted);
    int result = object ? bpf_object__load(object) : 0;
    if (result == 0)
        return object;
    bpf_object__close(object);
    if (result == -ENOTSUP && !fitted)
        return load(path, settings, true);
    /* Framed as libbpf frames the log in a buffer of its own. */
    if (*verifier_log)
        fprintf(stderr, "-- BEGIN PROG LOAD LOG --\n%s-- END PROG LOAD LOG --\n", verifier_log);
    else
        fprintf(stderr, "cannot load %s: %s\n", path, strerror(-result));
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
        if (!links_attach(map))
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
    links_register_sections();
    struct bpf_object *object = load(argv[1], argv + 2, false);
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
