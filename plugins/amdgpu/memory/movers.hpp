// The last stage of an access: between registers and host bytes that are known to be in range.
#pragma once

#include "rasm/core/wave.hpp"

namespace rasm::amdgpu::memory {

struct Registers {
  static constexpr RegisterOffset none = 0;

  RegisterOffset result = none;
  RegisterOffset data = none;
  RegisterOffset data2 = none;
  u16 stride = 0;    ///< Bytes from one register to the next.
  u8 denormals = 3;  ///< For float atomics, as in MODE: bit 0 keeps inputs, and bit 1 results.
};

/// Each of `lanes` has its bytes at `base + offsets[lane]`. Lanes take their turns in order.
using Mover = void (*)(Wave& wave, const Registers& registers, std::byte* base, const u32* offsets,
                       u64 lanes);

/// What one lane moves. Less than a dword is extended when it is loaded.
struct Element {
  u8 bytes = 4;
  bool is_signed = false;

  u32 dwords() const { return divide_up<u32>(bytes, 4); }
};

inline constexpr u32 largest_element = 16;

/// The short cut for a whole wave whose lanes' bytes follow one another from `first` on.
using RunMover = void (*)(Wave& wave, const Registers& registers, std::byte* first);

/// Null if there is none.
RunMover run_mover(Mover mover);

Mover loader(Element element);
Mover storer(Element element);

}  // namespace rasm::amdgpu::memory
