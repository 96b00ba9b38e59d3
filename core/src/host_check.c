// Refuses a processor that is older than the build, before any code that it could not run.
//
// This file is compiled for the oldest x86-64. Every part of rasm depends on core, so the loader
// starts core first.
#include <stdio.h>
#include <stdlib.h>

#include "host_features.h"

__attribute__((constructor(101))) static void require_host_features(void) {
  for (const struct HostFeature* feature = host_features; feature->name; ++feature) {
    if (x86_cpu_active(feature->index)) continue;
    fprintf(stderr,
            "rasm: error: this build (%s) needs a processor with %s; build rasm from source to "
            "run it here\n",
            RASM_HOST_CPU, feature->name);
    _Exit(1);
  }
}
