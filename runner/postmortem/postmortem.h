/* The part of a run that explains a failure from the frozen guest. */
#pragma once

#include "runner/postmortem/scene.h"
#include "runner/run/part.h"

/* The scene of a run whose guest is frozen, with its registers and notes. @trigger says why it is
 * being looked at, and may be NULL. */
Scene *postmortem_scene(Run *run, const char *trigger);
