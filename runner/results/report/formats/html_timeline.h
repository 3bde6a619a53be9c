/* The data of the HTML report's timeline of the CPUs. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/results/report/formats/format.h"

/* Adds "timeline" to an open object, if @run has one. */
void html_write_timeline(JsonOut *out, const ReportRun *run);
