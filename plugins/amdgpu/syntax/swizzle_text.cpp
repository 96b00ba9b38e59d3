// The lane patterns of `ds_swizzle_b32`.
#include "syntax/control_text.hpp"

namespace rasm::amdgpu {
namespace {

// The top bits of a pattern choose its mode.
constexpr u32 quad_mode = 0x8000;
constexpr u32 rotate_mode = 0xc000;
constexpr u32 fft_mode = 0xe000;

constexpr u32 lane_bits = 5;
constexpr u32 all_lanes = 31;

/// The mode below `quad_mode`: a lane reads lane `((lane & keep) | set) ^ invert`.
struct LaneMasks {
  u32 keep = all_lanes;
  u32 set = 0;
  u32 invert = 0;

  u32 encode() const { return keep | set << lane_bits | invert << 2 * lane_bits; }
};

u32 read_argument(Scanner& scanner, std::string_view what, u32 lowest, u32 highest) {
  scanner.expect(',');
  return scanner.integer(what, lowest, highest);
}

u32 read_group_size(Scanner& scanner, u32 lowest, u32 highest) {
  const char* const start = scanner.position();
  const u32 size = read_argument(scanner, "the group size", lowest, highest);
  if (!std::has_single_bit(size)) fail(scanner.since(start), "the group size must be a power of 2");
  return size;
}

/// `"01pi0"`: each bit of the lane's number is cleared, set, preserved or inverted.
u32 read_bit_letters(Scanner& scanner) {
  scanner.expect(',');
  LaneMasks masks{.keep = 0};
  bool valid = scanner.peek() == '"' && scanner.peek(lane_bits + 1) == '"';
  for (u32 at = 1; at <= lane_bits; ++at) {
    const char letter = scanner.peek(at);
    valid &= std::string_view("01pi").find(letter) != std::string_view::npos;
    masks.keep = masks.keep << 1 | u32{letter == 'p' || letter == 'i'};
    masks.set = masks.set << 1 | u32{letter == '1'};
    masks.invert = masks.invert << 1 | u32{letter == 'i'};
  }
  if (!valid) fail(scanner.next_token(), "expected five of 0, 1, p and i in double quotes");
  scanner.skip(lane_bits + 2);
  return masks.encode();
}

u32 read_pattern(Scanner& scanner) {
  const std::string_view mode = scanner.take_word();
  if (mode == "BITMASK_PERM") return read_bit_letters(scanner);
  if (mode == "SWAP") return LaneMasks{.invert = read_group_size(scanner, 1, 16)}.encode();
  if (mode == "REVERSE") return LaneMasks{.invert = read_group_size(scanner, 2, 32) - 1}.encode();
  if (mode == "FFT") return fft_mode | read_argument(scanner, "the FFT mask", 0, all_lanes);
  if (mode == "BROADCAST") {
    const u32 size = read_group_size(scanner, 2, 32);
    return LaneMasks{32 - size, read_argument(scanner, "the lane", 0, size - 1)}.encode();
  }
  if (mode == "ROTATE") {
    const u32 direction = read_argument(scanner, "the direction", 0, 1);
    return rotate_mode | direction << 10 | read_argument(scanner, "the distance", 0, 31) << 5;
  }
  if (mode != "QUAD_PERM")
    fail(mode, "expected QUAD_PERM, BITMASK_PERM, BROADCAST, SWAP, REVERSE, ROTATE or FFT");
  u32 pattern = quad_mode;
  for (u32 lane = 0; lane < 4; ++lane)
    pattern |= read_argument(scanner, "a lane of the quad", 0, 3) << 2 * lane;
  return pattern;
}

void write_masks(TextWriter& write, u32 pattern) {
  const LaneMasks masks{bit_field(pattern, 0, lane_bits), bit_field(pattern, lane_bits, lane_bits),
                        pattern >> 2 * lane_bits};
  if (masks.keep == all_lanes && masks.set == 0) {
    if (std::has_single_bit(masks.invert)) {
      write("swizzle(SWAP,", masks.invert, ')');
      return;
    }
    if (masks.invert != 0 && std::has_single_bit(masks.invert + 1)) {
      write("swizzle(REVERSE,", masks.invert + 1, ')');
      return;
    }
  }
  const u32 size = 32 - masks.keep;
  if (size > 1 && std::has_single_bit(size) && masks.set < size && masks.invert == 0) {
    write("swizzle(BROADCAST,", size, ',', masks.set, ')');
    return;
  }
  if ((masks.keep & masks.set) != 0 || (masks.invert & ~masks.keep) != 0) {
    write(pattern);
    return;
  }

  write("swizzle(BITMASK_PERM,\"");
  for (u32 bit = 1U << (lane_bits - 1); bit != 0; bit >>= 1) {
    const bool kept = (masks.keep & bit) != 0;
    write((kept ? "pi" : "01")[((masks.set | masks.invert) & bit) != 0 ? 1 : 0]);
  }
  write("\")");
}

}  // namespace

u32 read_swizzle(Scanner& scanner) {
  const u32 pattern = read_pattern(scanner);
  scanner.expect(')');
  return pattern;
}

void write_swizzle(TextWriter& write, u32 pattern) {
  if (pattern < quad_mode) {
    write_masks(write, pattern);
    return;
  }
  if ((pattern & ~all_lanes) == fft_mode) {
    write("swizzle(FFT,", pattern & all_lanes, ')');
    return;
  }
  if ((pattern & ~0x7e0U) == rotate_mode) {
    write("swizzle(ROTATE,", bit_field(pattern, 10, 1), ',', bit_field(pattern, 5, 5), ')');
    return;
  }
  if ((pattern & ~0xffU) != quad_mode) {
    write(pattern);
    return;
  }
  write("swizzle(QUAD_PERM");
  for (u32 lane = 0; lane < 4; ++lane) write(',', bit_field(pattern, 2 * lane, 2));
  write(')');
}

}  // namespace rasm::amdgpu
