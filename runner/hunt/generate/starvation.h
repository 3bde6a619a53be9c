/* Tells a scenario that would starve a task under a scheduler that does just what it is asked.
 *
 * Any contest is allowed while the turmoil lasts, since that is shorter than a stall. After it, no
 * work may be real-time, and each task's weights must earn it a turn within a second. */
#pragma once

#include "runner/hunt/generate/course.h"

/* The lasting work that is most to blame for a task's starving, or NULL if none would starve. */
const Work *starvation_find_culprit(const Course *course);
