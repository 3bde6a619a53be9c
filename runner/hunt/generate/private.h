/* What the files that make up a scenario share. */
#pragma once

#include "runner/hunt/generate/course.h"
#include "runner/hunt/generate/generator.h"

/* One thing that can be drawn. */
typedef struct {
    GQuark feature;
    double odds;
    const void *row; /* of the table that it comes from */
} Option;

typedef enum {
    MENU_KINDS,    /* WorkKind; NULL for a command */
    MENU_POLICIES, /* a name */
    MENU_TRAITS,   /* WorkTrait */
    MENU_SETTINGS, /* CgroupFile, before the work starts */
    MENU_CHANGES,  /* CgroupFile, in a step */
    MENU_STEPS,    /* StepExample */
    MENU_COUNT,
} Menu;

typedef struct {
    char *text; /* as `machine` takes it */
    VmShape shape;
    GArray *features;
    guint batches;
} MachineOption;

struct Generator {
    GeneratorSettings settings;
    GRand *random;
    Coverage *coverage;
    GArray *features;
    GArray *menus[MENU_COUNT]; /* Option */
    GArray *machines;          /* MachineOption */
    guint count;
};

/* A scenario in the making. Pieces are proposed at random, and the loader says which may stay. */
typedef struct {
    Generator *generator;
    const VmShape *shape;
    Draft *draft;
    GArray *features;
    /* Names, oldest first. The first of each is drawn most, so that features meet in one place. */
    GPtrArray *cgroups, *leaves, *work;
    GHashTable *holes; /* what each hole of the present piece has been filled with */
} Sketch;

/* generator.c */
GQuark generator_declare(Generator *generator, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean generator_kernel_has(const Generator *generator, const char *feature);

/* Favours the options that make new pairs with the sketch's features, and adds the feature. */
const void *sketch_draw(Sketch *sketch, Menu menu);

/* TRUE with about that @probability, and more often if @feature makes new pairs. Adds it then. */
gboolean sketch_takes(Sketch *sketch, GQuark feature, double probability);
gboolean sketch_chance(Sketch *sketch, double probability);
guint sketch_between(Sketch *sketch, guint least, guint most);
const char *sketch_one_of(Sketch *sketch, const char *const *words);

/* machines.c */
void machines_declare(Generator *generator);
MachineOption *machines_draw(Generator *generator);

/* pieces.c. The caller frees the text. */
void pieces_declare(Generator *generator);
char *pieces_fill(Sketch *sketch, const char *pattern);

/* work.c */
void work_declare(Generator *generator);
char *work_make_up(Sketch *sketch);

/* oracles.c. The first adds cgroups whose shares can be judged, or returns FALSE. */
void oracles_declare(Generator *generator);
gboolean oracles_add_contest(Sketch *sketch);
void oracles_add_checks(Sketch *sketch, const Course *course);

/* The list under @key of the sketch's top level, which is made if need be. */
Draft *sketch_list(Sketch *sketch, const char *key);
