/* What the scx project's headers put in an object, and which of it coldread's loader fills in. The
 * host reads this too, to tell what is left for a scheduler's own loader. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A constant __SCX_NAME stands for the kernel's enumerator SCX_NAME. */
#define CONVENTION_ENUM_PREFIX "__SCX_"

/* The struct in which ops.exit() leaves its record. A variable NAME of that type comes with the
 * array NAME_dump, and with that array's length in NAME_dump_len. */
#define CONVENTION_EXIT_TYPE "user_exit_info"
#define CONVENTION_DUMP_SUFFIX "_dump"
#define CONVENTION_DUMP_LENGTH_SUFFIX "_dump_len"

/* The names that can only mean the number of possible CPUs. nr_cpus may mean those online. */
static inline bool convention_counts_cpus(const char *name)
{
    return strcmp(name, "nr_cpu_ids") == 0 || strcmp(name, "nr_possible_cpus") == 0 ||
           strcmp(name, "num_possible_cpus") == 0;
}
