// What each AMDGPU relocation type computes, and how assembly asks for it.
#pragma once

#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "rasm/core/types.hpp"

namespace rasm {

struct RelocationKind {
  enum Base : u8 {
    absolute,  ///< symbol + addend
    relative,  ///< symbol + addend - place
    got,       ///< the symbol's table entry + addend - place
    branch,    ///< As `relative`, in dwords from the next instruction.
  };

  u32 type;
  std::string_view name;
  Base base;
  u8 size;   ///< Bytes written.
  u8 shift;  ///< Bits dropped first.
  std::string_view specifier;
};

inline constexpr std::array<RelocationKind, 12> relocation_kinds{{
    {llvm::ELF::R_AMDGPU_ABS32_LO, "R_AMDGPU_ABS32_LO", RelocationKind::absolute, 4, 0,
     "@abs32@lo"},
    {llvm::ELF::R_AMDGPU_ABS32_HI, "R_AMDGPU_ABS32_HI", RelocationKind::absolute, 4, 32,
     "@abs32@hi"},
    {llvm::ELF::R_AMDGPU_ABS32, "R_AMDGPU_ABS32", RelocationKind::absolute, 4, 0, ""},
    {llvm::ELF::R_AMDGPU_ABS64, "R_AMDGPU_ABS64", RelocationKind::absolute, 8, 0, "@abs64"},
    {llvm::ELF::R_AMDGPU_REL32, "R_AMDGPU_REL32", RelocationKind::relative, 4, 0, ""},
    {llvm::ELF::R_AMDGPU_REL32_LO, "R_AMDGPU_REL32_LO", RelocationKind::relative, 4, 0,
     "@rel32@lo"},
    {llvm::ELF::R_AMDGPU_REL32_HI, "R_AMDGPU_REL32_HI", RelocationKind::relative, 4, 32,
     "@rel32@hi"},
    {llvm::ELF::R_AMDGPU_REL64, "R_AMDGPU_REL64", RelocationKind::relative, 8, 0, "@rel64"},
    {llvm::ELF::R_AMDGPU_GOTPCREL, "R_AMDGPU_GOTPCREL", RelocationKind::got, 4, 0, "@gotpcrel"},
    {llvm::ELF::R_AMDGPU_GOTPCREL32_LO, "R_AMDGPU_GOTPCREL32_LO", RelocationKind::got, 4, 0,
     "@gotpcrel32@lo"},
    {llvm::ELF::R_AMDGPU_GOTPCREL32_HI, "R_AMDGPU_GOTPCREL32_HI", RelocationKind::got, 4, 32,
     "@gotpcrel32@hi"},
    {llvm::ELF::R_AMDGPU_REL16, "R_AMDGPU_REL16", RelocationKind::branch, 2, 0, ""},
}};

/// Null for a type that only a loader applies, or that does not exist.
constexpr const RelocationKind* find_relocation_kind(u32 type) {
  const auto* found = std::ranges::find(relocation_kinds, type, &RelocationKind::type);
  return found == relocation_kinds.end() ? nullptr : found;
}

}  // namespace rasm
