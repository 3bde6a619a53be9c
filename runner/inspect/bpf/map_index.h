/* A guest's BPF maps and global variables, by the names that people give them. */
#pragma once

#include "host/bpf/globals.h"

/* Start it as all zeros, and clear it even if it could not be opened. */
typedef struct {
    BpfView *view;
    GPtrArray *maps;
    GPtrArray *globals; /* NULL if they cannot be listed */
    GError *no_globals; /* and why */
    const BpfMap *map;  /* map_index_open_at() sets one of these two */
    BpfGlobal *global;
} MapIndex;

gboolean map_index_open(Target *target, MapIndex *index, GError **error);

/* Also finds the map, or else the global variable or the part of one, that @name stands for. */
gboolean map_index_open_at(Target *target, const char *name, MapIndex *index, GError **error);

void map_index_clear(MapIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MapIndex, map_index_clear)

/* Whether a view of all maps has @map's entries. A data section is shown as its variables. */
gboolean map_index_shows_entries(const MapIndex *index, const BpfMap *map);

/* bpf_global_find(), with a near name suggested for an unknown one. */
BpfGlobal *map_index_find_global(BpfView *view, const GPtrArray *maps, const char *path,
                                 GError **error);

/* The names that map_index_open_at() takes, for completion. Never NULL. Free with g_strfreev(). */
char **map_index_names(Target *target);
