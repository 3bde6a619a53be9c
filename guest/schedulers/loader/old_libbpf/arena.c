#include "guest/schedulers/loader/old_libbpf/old_libbpf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KNOWN_FROM 4 /* libbpf's minor version */
#define MAP_TYPE_ARENA 33
#define GLOBALS_SECTION ".addr_space.1"

/* A number in a map's definition is the length of an array, or for 64 bits an enumerator. */
static __u64 number_in(const struct btf *btf, const struct btf_type *definition, const char *name)
{
    const struct btf_member *member = member_called(btf, definition, name);
    const struct btf_type *type = type_of(btf, member ? member->type : 0);
    if (btf_is_any_enum(type) && btf_vlen(type) == 1)
        return btf_is_enum(type) ? (__u32)btf_enum(type)->val : btf_enum64_value(btf_enum64(type));
    type = type_of(btf, btf_is_ptr(type) ? type->type : 0);
    return btf_is_array(type) ? btf_array(type)->nelems : 0;
}

/* The BTF id of the variable that defines it, or 0. */
static __u32 find_arena(const struct btf *btf)
{
    const struct btf_type *maps = type_called(btf, ".maps", BTF_KIND_DATASEC);
    for (unsigned i = 0; maps && i < btf_vlen(maps); i++) {
        __u32 id = btf_var_secinfos(maps)[i].type;
        if (number_in(btf, type_of(btf, id), "type") == MAP_TYPE_ARENA)
            return id;
    }
    return 0;
}

typedef struct {
    const Image *image;
    const Elf64_Sym *symbol;
    const Elf_Data *globals; /* which lie at its start; or NULL */
    int fd;
} Arena;

static bool point_at_arena(const Reference *reference, void *data)
{
    const Arena *arena = data;
    struct bpf_insn *insn = reference->insn;
    bool is_global =
        arena->globals && image_symbol_section(arena->image, reference->symbol) == arena->globals;
    if (!insn || BPF_CLASS(insn->code) != BPF_LD ||
        (!is_global && reference->symbol != arena->symbol))
        return false;
    insn->src_reg = is_global ? BPF_PSEUDO_MAP_VALUE : BPF_PSEUDO_MAP_FD;
    insn[1].imm = is_global ? insn->imm + (int)reference->symbol->st_value : 0;
    insn->imm = arena->fd;
    return true;
}

/* The verifier wants to know the arena's address in user space, so it is always mapped. */
static int create_and_map(const struct btf *btf, __u32 id, const Elf_Data *globals)
{
    const struct btf_type *definition = type_of(btf, id);
    __u64 pages = number_in(btf, definition, "max_entries");
    size_t size = pages * sysconf(_SC_PAGESIZE);
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = number_in(btf, definition, "map_flags"),
                .map_extra = number_in(btf, definition, "map_extra"));
    int fd = bpf_map_create(MAP_TYPE_ARENA, name_of(btf, btf__type_by_id(btf, id)), 0, 0, pages,
                            &options);
    if (fd < 0)
        return -1;
    void *start = mmap((void *)options.map_extra, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (options.map_extra ? MAP_FIXED : 0), fd, 0);
    if (start == MAP_FAILED)
        return -1;
    if (globals && globals->d_size > size) {
        errno = E2BIG;
        return -1;
    }
    if (globals && globals->d_buf)
        memcpy(start, globals->d_buf, globals->d_size);
    return fd;
}

bool arena_create(Image *image)
{
    struct btf *btf = image->btf;
    __u32 id = libbpf_is_before(KNOWN_FROM) ? find_arena(btf) : 0;
    if (!id)
        return true;
    Arena arena = {.image = image,
                   .symbol = image_symbol(image, name_of(btf, btf__type_by_id(btf, id))),
                   .globals = image_section(image, GLOBALS_SECTION)};
    arena.fd = create_and_map(btf, id, arena.globals);
    if (arena.fd < 0) {
        fprintf(stderr, "cannot create the object's arena: %s\n", strerror(errno));
        return false;
    }
    image_settle(image, point_at_arena, &arena);

    /* libbpf cannot parse an address of 64 bits, so it gets any number that it can. */
    struct btf_member *address = member_called(btf, type_of(btf, id), "map_extra");
    if (address)
        address->type = member_called(btf, type_of(btf, id), "type")->type;
    return true;
}

void arena_leave_out(struct bpf_object *object)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        if (libbpf_is_before(KNOWN_FROM) && (int)bpf_map__type(map) == MAP_TYPE_ARENA)
            bpf_map__set_autocreate(map, false);
    }
}
