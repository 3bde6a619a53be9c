/* libbpf 1.1 is older than sched_ext. This makes up for what it lacks: struct_ops links,
 * operations that may sleep, and objects built for another kernel's set of operations. */
#include "guest/schedulers/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAP_FLAG_LINK (1U << 13)
#define ATTACH_STRUCT_OPS 44

static bool libbpf_knows_links(void)
{
    return libbpf_major_version() > 1 || libbpf_minor_version() >= 2;
}

static int mark_sleepable(struct bpf_program *program, long cookie)
{
    (void)cookie;
    return bpf_program__set_flags(program, bpf_program__flags(program) | BPF_F_SLEEPABLE);
}

void adapt_libbpf(void)
{
    LIBBPF_OPTS(libbpf_prog_handler_opts, sleepable, .prog_setup_fn = mark_sleepable);
    if (!libbpf_knows_links())
        libbpf_register_prog_handler("struct_ops.s+", BPF_PROG_TYPE_STRUCT_OPS, 0, &sleepable);
}

/* A private copy that is never unmapped: libbpf reads it until the object is loaded. */
static char *map_file(const char *path, size_t *size)
{
    struct stat status;
    char *image = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0) {
        *size = status.st_size;
        image = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    }
    if (image == MAP_FAILED)
        fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return image == MAP_FAILED ? NULL : image;
}

struct bpf_object *adapt_open(const char *path)
{
    size_t size = 0;
    char *image = map_file(path, &size);
    if (!image)
        return NULL;

    if (!libbpf_knows_links()) {
        /* Cuts the section's name short where the ELF and the BTF spell it. */
        static const char section[] = ".struct_ops.link";
        for (char *at = image; (at = memmem(at, image + size - at, section, sizeof section)); at++)
            at[strlen(".struct_ops")] = '\0';
    }

    char name[BPF_OBJ_NAME_LEN];
    const char *file = basename(path);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(file, "."), file);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = name);
    struct bpf_object *object = bpf_object__open_mem(image, size, &options);
    if (!object) {
        fprintf(stderr, "cannot open %s as a BPF object: %s\n", path, strerror(errno));
        return NULL;
    }

    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        if (bpf_map__type(map) == BPF_MAP_TYPE_STRUCT_OPS)
            bpf_map__set_map_flags(map, bpf_map__map_flags(map) | MAP_FLAG_LINK);
    }
    return object;
}

static const struct btf_type *find_operations(const struct btf *btf)
{
    int id = btf ? btf__find_by_name_kind(btf, "sched_ext_ops", BTF_KIND_STRUCT) : -1;
    return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

static bool has_member(const struct btf *btf, const struct btf_type *type, const char *name)
{
    for (int i = 0; i < btf_vlen(type); i++) {
        if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name) == 0)
            return true;
    }
    return false;
}

/* Until it loads them, libbpf keeps each operation's member number as its attach type. */
static bool is_implemented(const struct bpf_object *object, int member)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__type(program) == BPF_PROG_TYPE_STRUCT_OPS &&
            (int)bpf_program__expected_attach_type(program) == member)
            return true;
    }
    return false;
}

/* BTF cannot shrink in place, so a member to be left out becomes a second copy of the one before
 * it, which libbpf then merely handles twice. */
bool adapt_to_kernel(struct bpf_object *object)
{
    struct btf *kernel = btf__load_vmlinux_btf();
    const struct btf *own = bpf_object__btf(object);
    const struct btf_type *known = find_operations(kernel), *declared = find_operations(own);
    bool changed = false;

    for (int i = 1; known && declared && i < btf_vlen(declared); i++) {
        struct btf_member *member = &btf_members(declared)[i];
        const char *name = btf__name_by_offset(own, member->name_off);
        if (has_member(kernel, known, name))
            continue;
        if (is_implemented(object, i)) {
            fprintf(stderr, "this kernel has no ops.%s, which the object implements\n", name);
            changed = false;
            break;
        }
        fprintf(stderr, "this kernel has no ops.%s; leaving it out\n", name);
        *member = member[-1];
        changed = true;
    }
    btf__free(kernel);
    return changed;
}

bool adapt_attach(struct bpf_map *map)
{
    /* With the link flag, the older libbpf's attachment only fills the map in. */
    if (bpf_map__attach_struct_ops(map) &&
        (libbpf_knows_links() ||
         bpf_link_create(bpf_map__fd(map), 0, ATTACH_STRUCT_OPS, NULL) >= 0))
        return true;
    fprintf(stderr, "cannot attach %s: %s\n", bpf_map__name(map), strerror(errno));
    return false;
}
