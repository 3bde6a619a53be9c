#include "host/bpf/entries.h"
#include "host/bpf/private.h"

#include <linux/bpf.h>

#define KEY_BYTES_MAX (1 << 16)
#define ENTRY_BYTES_MAX (64 << 20)
#define ENTRIES_MAX (1 << 24)
#define TASKS_MAX (1 << 20)
#define CHUNK_BYTES (64 << 10) /* buckets are read this much at a time */

typedef struct EntryLayout {
    Field array_values;
    Field buckets, bucket_count, bucket, bucket_first, next, key;
    Field storage_buckets, storage_log, storage_bucket, storage_first;
    Field storage_next, storage_value, storage_of, owner, pid;
} EntryLayout;

static const FieldSpec entry_fields[] = {
    OPTIONAL(EntryLayout, array_values, "bpf_array", "value"),
    OPTIONAL(EntryLayout, buckets, "bpf_htab", "buckets"),
    OPTIONAL(EntryLayout, bucket_count, "bpf_htab", "n_buckets"),
    OPTIONAL(EntryLayout, bucket, "bucket", ""),
    OPTIONAL(EntryLayout, bucket_first, "bucket", "head.first"),
    OPTIONAL(EntryLayout, next, "htab_elem", "hash_node.next"),
    OPTIONAL(EntryLayout, key, "htab_elem", "key"),
    OPTIONAL(EntryLayout, storage_buckets, "bpf_local_storage_map", "buckets"),
    OPTIONAL(EntryLayout, storage_log, "bpf_local_storage_map", "bucket_log"),
    OPTIONAL(EntryLayout, storage_bucket, "bpf_local_storage_map_bucket", ""),
    OPTIONAL(EntryLayout, storage_first, "bpf_local_storage_map_bucket", "list.first"),
    OPTIONAL(EntryLayout, storage_next, "bpf_local_storage_elem", "map_node.next"),
    OPTIONAL(EntryLayout, storage_value, "bpf_local_storage_elem", "sdata.data"),
    OPTIONAL(EntryLayout, storage_of, "bpf_local_storage_elem", "local_storage"),
    OPTIONAL(EntryLayout, owner, "bpf_local_storage", "owner"),
    OPTIONAL(EntryLayout, pid, "task_struct", "pid"),
};

typedef struct {
    Reader reader;
    const EntryLayout *layout;
    const BpfMap *map;
    BpfEntryVisitor visit;
    void *data;
    BpfEntry entry; /* points at @key and @values */
    guint8 *key, *values;
    guint64 left; /* entries that the map could still hold */
    gboolean stopped;
} EntryWalk;

typedef struct {
    guint32 type;
    gboolean percpu;
    void (*walk)(EntryWalk *walk);
} MapKind;

static gsize round_to_8(gsize size)
{
    return (size + 7) & ~(gsize)7;
}

static gboolean goes_on(const EntryWalk *walk)
{
    return !walk->stopped && !walk->reader.error;
}

static void need(EntryWalk *walk, gboolean present)
{
    if (!present)
        reader_fail(&walk->reader, HOST_ERROR_MISSING,
                    "this kernel lays out %s maps in a way that coldread does not know",
                    walk->map->type_name);
}

/* Passes on the key at hand with the value at @addr, where a per-CPU map keeps a pointer. */
static void visit_value_at(EntryWalk *walk, VirtAddr addr)
{
    Reader *reader = &walk->reader;
    if (bpf_entries_are_percpu(walk->map)) {
        VirtAddr copies = virt(reader_u64(reader, addr));
        walk->entry.addr = target_percpu(reader->target, copies, 0);
        for (guint cpu = 0; cpu < walk->entry.value_count; cpu++)
            reader_bytes(reader, target_percpu(reader->target, copies, cpu),
                         walk->values + cpu * walk->entry.value_stride, walk->map->value_size);
    } else {
        walk->entry.addr = addr;
        reader_bytes(reader, addr, walk->values, walk->map->value_size);
    }
    if (!reader->error)
        walk->stopped = !walk->visit(&walk->entry, walk->data);
}

static VirtAddr array_slot(const EntryLayout *layout, const BpfMap *map, guint32 index)
{
    gsize stride = bpf_entries_are_percpu(map) ? sizeof(guint64) : round_to_8(map->value_size);
    return virt_add(field_addr(map->addr, layout->array_values), index * stride);
}

static void walk_array(EntryWalk *walk)
{
    need(walk, walk->layout->array_values.present && walk->map->key_size == sizeof(guint32));
    for (guint32 index = 0; index < walk->map->max_entries && goes_on(walk); index++) {
        memcpy(walk->key, &index, sizeof index);
        visit_value_at(walk, array_slot(walk->layout, walk->map, index));
    }
}

typedef struct {
    VirtAddr buckets;
    guint64 count;
    Field bucket, first;
    Field next; /* of an element; the link that it is in begins with it */
    void (*visit)(EntryWalk *walk, VirtAddr element);
} HashBuckets;

/* A chain ends in NULL or, in an hlist_nulls, in an odd number. */
static void walk_chain(EntryWalk *walk, const HashBuckets *table, guint64 link)
{
    guint64 mark = 0; /* moved at each power of two, so that a cycle soon comes back to it */
    for (guint64 length = 1; link && !(link & 1) && goes_on(walk); length++) {
        if (link == mark || walk->left-- == 0) {
            reader_fail(&walk->reader, HOST_ERROR_CORRUPT,
                        "map %u has a cycle, or more entries than it can hold", walk->map->id);
            return;
        }
        if ((length & (length - 1)) == 0)
            mark = link;
        VirtAddr element = field_container(virt(link), table->next);
        table->visit(walk, element);
        link = reader_uint(&walk->reader, element, table->next);
    }
}

static void walk_table(EntryWalk *walk, const HashBuckets *table)
{
    gsize size = table->bucket.size;
    need(walk, table->first.present && table->next.present && size <= CHUNK_BYTES &&
                   table->first.offset + table->first.size <= size);
    if (table->count > ENTRIES_MAX)
        reader_fail(&walk->reader, HOST_ERROR_CORRUPT, "map %u has more than %d buckets",
                    walk->map->id, ENTRIES_MAX);

    g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);
    for (guint64 done = 0; done < table->count && goes_on(walk);) {
        guint64 count = MIN(table->count - done, CHUNK_BYTES / size);
        reader_bytes(&walk->reader, virt_add(table->buckets, done * size), chunk, count * size);
        for (guint64 i = 0; i < count; i++)
            walk_chain(walk, table, field_get(chunk + i * size, table->first));
        done += count;
    }
}

/* Where a per-CPU hash map keeps its pointer. Older kernels, such as Debian's 6.1.0-50, put it
 * right after the key; newer ones, such as 6.1.0-59, pad the key with zeros to 8 bytes. BTF does
 * not tell them apart, but the pointer's low bytes are seldom zero, and it is itself aligned. */
static VirtAddr find_percpu_pointer(EntryWalk *walk, VirtAddr key)
{
    gsize size = walk->map->key_size;
    VirtAddr packed = virt_add(key, size), padded = virt_add(key, round_to_8(size));
    guint64 padding = 0;
    reader_bytes(&walk->reader, packed, &padding, round_to_8(size) - size);
    return padding || reader_u64(&walk->reader, padded) % 8 ? packed : padded;
}

static void visit_hashed(EntryWalk *walk, VirtAddr element)
{
    VirtAddr key = field_addr(element, walk->layout->key);
    reader_bytes(&walk->reader, key, walk->key, walk->map->key_size);
    visit_value_at(walk, bpf_entries_are_percpu(walk->map)
                             ? find_percpu_pointer(walk, key)
                             : virt_add(key, round_to_8(walk->map->key_size)));
}

static void walk_hash(EntryWalk *walk)
{
    const EntryLayout *layout = walk->layout;
    need(walk, layout->buckets.present && layout->bucket_count.present && layout->key.present);
    /* While a CPU replaces an element, the old and the new one are both linked. */
    walk->left = MIN((guint64)walk->map->max_entries + walk->reader.target->cpu_count, ENTRIES_MAX);
    walk_table(walk, &(HashBuckets){
                         .buckets = reader_pointer(&walk->reader, walk->map->addr, layout->buckets),
                         .count = reader_uint(&walk->reader, walk->map->addr, layout->bucket_count),
                         .bucket = layout->bucket,
                         .first = layout->bucket_first,
                         .next = layout->next,
                         .visit = visit_hashed});
}

static void visit_stored(EntryWalk *walk, VirtAddr element)
{
    const EntryLayout *layout = walk->layout;
    VirtAddr storage = reader_pointer(&walk->reader, element, layout->storage_of);
    VirtAddr task = storage.value ? reader_pointer(&walk->reader, storage, layout->owner) : virt(0);
    if (!task.value)
        return; /* it is on its way in or out */
    gint32 pid = reader_int(&walk->reader, task, layout->pid);
    memcpy(walk->key, &pid, sizeof pid);
    visit_value_at(walk, field_addr(element, layout->storage_value));
}

static void walk_task_storage(EntryWalk *walk)
{
    const EntryLayout *layout = walk->layout;
    need(walk, layout->storage_buckets.present && layout->storage_log.present &&
                   layout->storage_value.present && layout->storage_of.present &&
                   layout->owner.present && walk->map->key_size == sizeof(gint32));
    guint64 log = reader_uint(&walk->reader, walk->map->addr, layout->storage_log);
    walk->left = TASKS_MAX;
    walk_table(walk, &(HashBuckets){.buckets = reader_pointer(&walk->reader, walk->map->addr,
                                                              layout->storage_buckets),
                                    .count = G_GUINT64_CONSTANT(1) << MIN(log, 63),
                                    .bucket = layout->storage_bucket,
                                    .first = layout->storage_first,
                                    .next = layout->storage_next,
                                    .visit = visit_stored});
}

static const MapKind map_kinds[] = {
    {.type = BPF_MAP_TYPE_ARRAY, .walk = walk_array},
    {.type = BPF_MAP_TYPE_PERCPU_ARRAY, .percpu = TRUE, .walk = walk_array},
    {.type = BPF_MAP_TYPE_HASH, .walk = walk_hash},
    {.type = BPF_MAP_TYPE_PERCPU_HASH, .percpu = TRUE, .walk = walk_hash},
    {.type = BPF_MAP_TYPE_LRU_HASH, .walk = walk_hash},
    {.type = BPF_MAP_TYPE_LRU_PERCPU_HASH, .percpu = TRUE, .walk = walk_hash},
    {.type = BPF_MAP_TYPE_TASK_STORAGE, .walk = walk_task_storage},
};

static const MapKind *kind_of(const BpfMap *map)
{
    for (gsize i = 0; i < G_N_ELEMENTS(map_kinds); i++) {
        if (map_kinds[i].type == map->type)
            return &map_kinds[i];
    }
    return NULL;
}

gboolean bpf_entries_are_readable(const BpfMap *map)
{
    return kind_of(map) != NULL;
}

gboolean bpf_entries_are_percpu(const BpfMap *map)
{
    const MapKind *kind = kind_of(map);
    return kind && kind->percpu;
}

static const EntryLayout *entry_layout(BpfView *view, GError **error)
{
    if (!view->entries) {
        EntryLayout layout;
        if (!LAYOUT_RESOLVE(view->target->types, entry_fields, &layout, error))
            return NULL;
        view->entries = g_memdup2(&layout, sizeof layout);
    }
    return view->entries;
}

gboolean bpf_entries_visit(BpfView *view, const BpfMap *map, BpfEntryVisitor visit, void *data,
                           GError **error)
{
    const MapKind *kind = kind_of(map);
    if (!kind)
        return host_fail(error, HOST_ERROR_MISSING, "the entries of a %s map cannot be read",
                         map->type_name);
    guint count = kind->percpu ? view->target->cpu_count : 1;
    gsize stride = round_to_8(map->value_size);
    if (map->key_size == 0 || map->key_size > KEY_BYTES_MAX || stride == 0 ||
        stride * count > ENTRY_BYTES_MAX)
        return host_fail(error, HOST_ERROR_CORRUPT,
                         "map %u has keys of %u bytes and values of %u, which cannot be read",
                         map->id, map->key_size, map->value_size);
    const EntryLayout *layout = entry_layout(view, error);
    if (!layout)
        return FALSE;

    g_autofree guint8 *key = g_malloc0(map->key_size);
    g_autofree guint8 *values = g_malloc0(stride * count);
    EntryWalk walk = {
        .reader = {.target = view->target},
        .layout = layout,
        .map = map,
        .visit = visit,
        .data = data,
        .entry = {.key = key, .values = values, .value_count = count, .value_stride = stride},
        .key = key,
        .values = values};
    kind->walk(&walk);
    return reader_check(&walk.reader, error);
}

gboolean bpf_entries_locate(BpfView *view, const BpfMap *map, guint32 index, guint cpu,
                            VirtAddr *addr, GError **error)
{
    const MapKind *kind = kind_of(map);
    const EntryLayout *layout = entry_layout(view, error);
    if (!layout)
        return FALSE;
    if (!kind || kind->walk != walk_array || !layout->array_values.present ||
        index >= map->max_entries || cpu >= view->target->cpu_count)
        return host_fail(error, HOST_ERROR_MISSING, "map %u is not an array with an element %u",
                         map->id, index);

    g_auto(Reader) reader = {.target = view->target};
    *addr = array_slot(layout, map, index);
    if (kind->percpu)
        *addr = target_percpu(view->target, virt(reader_u64(&reader, *addr)), cpu);
    return reader_check(&reader, error);
}

gboolean bpf_entries_locate_own(BpfView *view, const GPtrArray *maps, const char *name,
                                guint32 value_bytes, guint cpu, VirtAddr *addr, GError **error)
{
    const BpfMap *map = bpf_maps_find(maps, name);
    if (!map)
        return host_fail(error, HOST_ERROR_MISSING, "the guest has no BPF map \"%s\"", name);
    if (map->value_size != value_bytes)
        return host_fail(error, HOST_ERROR_CORRUPT,
                         "the BPF map \"%s\" was made by another version of coldread", name);
    return bpf_entries_locate(view, map, 0, cpu, addr, error);
}
