// The x86 features that rasm is compiled to use, and that the processor must therefore have.
#pragma once

#include <sys/platform/x86.h>

struct HostFeature {
  const char* name;
  unsigned index;
};

/// Ends with one that has no name.
__attribute__((visibility("hidden"))) extern const struct HostFeature host_features[];
