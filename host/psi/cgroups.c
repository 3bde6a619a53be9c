#include "host/psi/cgroups.h"

#define NAME_MAX_BYTES 255
#define COPY_MAX_BYTES 1024
#define PREFETCH_AHEAD 8

typedef struct {
    Field root_cgroup, children, sibling, serial, flags, node, name, id;
    Constant online;
} CgroupLayout;

static const FieldSpec cgroup_fields[] = {
    REQUIRED(CgroupLayout, root_cgroup, "cgroup_root", "cgrp"),
    REQUIRED(CgroupLayout, children, "cgroup", "self.children.next"),
    REQUIRED(CgroupLayout, sibling, "cgroup", "self.sibling.next"),
    REQUIRED(CgroupLayout, serial, "cgroup", "self.serial_nr"),
    REQUIRED(CgroupLayout, flags, "cgroup", "self.flags"),
    REQUIRED(CgroupLayout, node, "cgroup", "kn"),
    REQUIRED(CgroupLayout, name, "kernfs_node", "name"),
    REQUIRED(CgroupLayout, id, "kernfs_node", "id"),
    REQUIRED_CONSTANT(CgroupLayout, online, "CSS_ONLINE"),
};

typedef struct {
    Cgroup public;
    guint64 walk; /* the last that saw it */
} CachedCgroup;

struct CgroupTree {
    Target *target;
    CgroupLayout layout;
    guint32 copy_start, copy_size; /* the part of a struct cgroup that a walk needs */
    VirtAddr top;
    char **root_names;
    GHashTable *known; /* by address. Names are read once: cgroup v2 has no rename. */
    GPtrArray *order, *last_order;
    guint64 walk;
    guint budget;
};

/* What one read of a struct cgroup gives. */
typedef struct {
    VirtAddr addr, first_child_link, next_link;
    guint64 serial;
    gboolean online;
} CgroupLinks;

static void known_free(void *data)
{
    g_free(((CachedCgroup *)data)->public.path);
    g_free(data);
}

CgroupTree *cgroup_tree_new(Target *target, const char *root, GError **error)
{
    g_autoptr(CgroupTree) tree = g_new0(CgroupTree, 1);
    tree->target = target;
    tree->root_names = g_strsplit(root, "/", -1);
    tree->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, known_free);
    tree->order = g_ptr_array_new();
    tree->last_order = g_ptr_array_new();
    if (!LAYOUT_RESOLVE(target->types, cgroup_fields, &tree->layout, error))
        return NULL;

    const CgroupLayout *layout = &tree->layout;
    const Field fields[] = {layout->children, layout->sibling, layout->serial, layout->flags};
    guint64 start = G_MAXUINT32, end = 0;
    for (guint i = 0; i < G_N_ELEMENTS(fields); i++) {
        start = MIN(start, fields[i].offset);
        end = MAX(end, (guint64)fields[i].offset + fields[i].size);
    }
    tree->copy_start = start;
    tree->copy_size = end - start;
    if (end > COPY_MAX_BYTES)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "struct cgroup does not begin with its links");

    if (!symbols_lookup(target->symbols, "cgrp_dfl_root", &tree->top, error))
        return NULL;
    tree->top = field_addr(tree->top, tree->layout.root_cgroup);
    return g_steal_pointer(&tree);
}

void cgroup_tree_free(CgroupTree *tree)
{
    g_ptr_array_unref(tree->order);
    g_ptr_array_unref(tree->last_order);
    g_hash_table_unref(tree->known);
    g_strfreev(tree->root_names);
    g_free(tree);
}

static CgroupLinks read_links(CgroupTree *tree, Reader *reader, VirtAddr addr)
{
    const CgroupLayout *layout = &tree->layout;
    guint8 copy[COPY_MAX_BYTES];
    if (tree->budget == 0)
        reader_fail(reader, HOST_ERROR_CORRUPT,
                    "the cgroup tree has a cycle, or more than %u cgroups", CGROUP_WALK_MAX);
    else
        tree->budget--;
    reader_bytes(reader, virt_add(addr, tree->copy_start), copy + tree->copy_start,
                 tree->copy_size);
    return (CgroupLinks){.addr = addr,
                         .first_child_link = virt(field_get(copy, layout->children)),
                         .next_link = virt(field_get(copy, layout->sibling)),
                         .serial = field_get(copy, layout->serial),
                         .online = (field_get(copy, layout->flags) & layout->online.value) != 0};
}

/* Steps @child to the next online child of @parent; to the first if its address is 0. A removed
 * cgroup stays linked while it is dying, and a new one is linked before it is ready. */
static gboolean next_child(CgroupTree *tree, Reader *reader, const CgroupLinks *parent,
                           CgroupLinks *child)
{
    VirtAddr head = field_addr(parent->addr, tree->layout.children);
    do {
        VirtAddr link = child->addr.value ? child->next_link : parent->first_child_link;
        if (reader->error || link.value == head.value)
            return FALSE;
        *child = read_links(tree, reader, field_container(link, tree->layout.sibling));
    } while (!child->online);
    return TRUE;
}

static char *read_name(const CgroupTree *tree, Reader *reader, VirtAddr cgroup)
{
    VirtAddr node = reader_pointer(reader, cgroup, tree->layout.node);
    return reader_string(reader, reader_pointer(reader, node, tree->layout.name), NAME_MAX_BYTES);
}

/* A list is followed one cache miss at a time, but the last walk foretells this one. */
static CachedCgroup *find_known(const CgroupTree *tree, VirtAddr addr)
{
    const GPtrArray *last = tree->last_order;
    guint at = tree->order->len;
    if (at + 2 * PREFETCH_AHEAD < last->len)
        view_prefetch(last->pdata[at + 2 * PREFETCH_AHEAD], sizeof(CachedCgroup));
    if (at + PREFETCH_AHEAD < last->len) {
        const Cgroup *ahead = last->pdata[at + PREFETCH_AHEAD];
        address_space_prefetch(tree->target->space, virt_add(ahead->addr, tree->copy_start),
                               tree->copy_size);
    }
    CachedCgroup *foretold = at < last->len ? last->pdata[at] : NULL;
    return foretold && foretold->public.addr.value == addr.value
               ? foretold
               : g_hash_table_lookup(tree->known, &addr.value);
}

static CachedCgroup *recognize(CgroupTree *tree, Reader *reader, const CgroupLinks *links,
                               const Cgroup *parent)
{
    CachedCgroup *known = find_known(tree, links->addr);
    if (known && known->walk == tree->walk) {
        reader_fail(reader, HOST_ERROR_CORRUPT, "the cgroup tree has a cycle through %s",
                    known->public.path);
        return NULL;
    }
    if (known && known->public.serial == links->serial)
        return known;

    g_autofree char *name = read_name(tree, reader, links->addr);
    guint64 id = reader_uint(reader, reader_pointer(reader, links->addr, tree->layout.node),
                             tree->layout.id);
    if (reader->error)
        return NULL;
    /* The cgroup that had this address is about to be freed. */
    if (known)
        g_ptr_array_set_size(tree->last_order, 0);
    known = g_new(CachedCgroup, 1);
    *known = (CachedCgroup){.public = {.addr = links->addr, .serial = links->serial, .id = id}};
    if (!parent)
        known->public.path = g_strdup(".");
    else if (parent == tree->order->pdata[0])
        known->public.path = g_steal_pointer(&name);
    else
        known->public.path = g_strconcat(parent->path, "/", name, NULL);
    g_hash_table_replace(tree->known, &known->public.addr.value, known);
    return known;
}

static void visit(CgroupTree *tree, Reader *reader, const CgroupLinks *links, const Cgroup *parent,
                  guint depth)
{
    if (depth > CGROUP_DEPTH_MAX)
        reader_fail(reader, HOST_ERROR_CORRUPT, "cgroups are nested over %u deep",
                    CGROUP_DEPTH_MAX);
    CachedCgroup *known = reader->error ? NULL : recognize(tree, reader, links, parent);
    if (!known)
        return;
    known->walk = tree->walk;
    known->public.leaf = TRUE;
    g_ptr_array_add(tree->order, known);
    for (CgroupLinks child = {0}; next_child(tree, reader, links, &child);) {
        known->public.leaf = FALSE;
        visit(tree, reader, &child, &known->public, depth + 1);
    }
}

static gboolean descend(CgroupTree *tree, Reader *reader, CgroupLinks *links, const char *wanted)
{
    for (CgroupLinks child = {0}; next_child(tree, reader, links, &child);) {
        g_autofree char *name = read_name(tree, reader, child.addr);
        if (g_strcmp0(name, wanted) == 0) {
            *links = child;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean is_stale(G_GNUC_UNUSED void *key, void *known, void *tree)
{
    return ((CachedCgroup *)known)->walk != ((CgroupTree *)tree)->walk;
}

const GPtrArray *cgroup_tree_walk(CgroupTree *tree, GError **error)
{
    GPtrArray *spare = tree->last_order;
    tree->last_order = tree->order;
    tree->order = spare;
    g_ptr_array_set_size(tree->order, 0);
    tree->walk++;
    tree->budget = CGROUP_WALK_MAX;

    g_auto(Reader) reader = {.target = tree->target};
    CgroupLinks root = read_links(tree, &reader, tree->top);
    gboolean found = TRUE;
    for (char **name = tree->root_names; *name && found; name++)
        found = !**name || descend(tree, &reader, &root, *name);
    if (found)
        visit(tree, &reader, &root, NULL, 0);
    if (g_hash_table_size(tree->known) > tree->order->len)
        g_hash_table_foreach_remove(tree->known, is_stale, tree);
    return reader_check(&reader, error) ? tree->order : NULL;
}

const Cgroup *cgroup_tree_find(const CgroupTree *tree, VirtAddr addr)
{
    return g_hash_table_lookup(tree->known, &addr.value);
}
