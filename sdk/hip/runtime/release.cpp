// The one thing in which the libraries of different names differ.
#include "calls.hpp"

const int rasm::hip::release = RASM_HIP_RELEASE;
