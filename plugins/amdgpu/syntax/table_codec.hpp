// The codec of every family: the tables' encoder and decoder, with the text on top.
#pragma once

#include <memory>

#include "rasm/amdgpu/gpu_target.hpp"
#include "rasm/core/codec.hpp"

namespace rasm::amdgpu {

std::unique_ptr<Codec> make_codec(const GpuTarget& target);

}  // namespace rasm::amdgpu
