// A wave takes a packet from a free stack, fills a slot for each lane, pushes the packet on a ready
// stack and interrupts the host. The layouts are those of AMD's device library.
#include "hostcall.hpp"

#include <fmt/printf.h>

#include <bit>
#include <utility>

#include "calls.hpp"

namespace rasm::hip {
namespace {

struct Buffer {
  u64 headers;
  u64 payloads;
  u64 doorbell;
  u64 free_stack;  ///< Links are a packet's index under a tag, and 0 ends a stack.
  u64 ready_stack;
  u64 index_mask;

  /// `amd_signal_t`. A wave interrupts only if it has a mailbox.
  struct alignas(64) Signal {
    i64 kind;
    i64 value;
    u64 mailbox;
    u32 event;
  } signal;
  u64 mailbox;
};

struct Header {
  u64 next;
  u64 lanes;
  u32 service;
  u32 waiting;
};

using Payload = std::array<std::array<u64, 8>, 64>;

constexpr u32 printf_service = 2;

/// A format and its arguments: numbers in a word each, and strings padded to whole words.
class PrintfMessage {
 public:
  explicit PrintfMessage(std::span<const u64> words) : words_(words) {}

  std::string text() {
    std::string text;
    for (std::string_view format = next_string(); !format.empty();) {
      const std::size_t percent = format.find('%');
      text += format.substr(0, percent);
      const std::size_t letter = format.find_first_not_of("-+ #0123456789.*hljztL", percent + 1);
      if (percent == std::string_view::npos || letter == std::string_view::npos) break;
      text += convert(format.substr(percent, letter - percent), format[letter]);
      format.remove_prefix(letter + 1);
    }
    return text;
  }

 private:
  u64 next_word() {
    if (words_.empty()) return 0;
    return std::exchange(words_, words_.subspan(1)).front();
  }

  std::string_view next_string() {
    std::string_view text(reinterpret_cast<const char*>(words_.data()), words_.size_bytes());
    text = text.substr(0, text.find('\0'));
    words_ = words_.subspan(std::min(text.size() / 8 + 1, words_.size()));
    return text;
  }

  std::string convert(std::string_view start, char letter) try {
    std::string spec;
    for (const char c : start)
      spec += c == '*' ? std::to_string(static_cast<i32>(next_word())) : std::string(1, c);
    spec += letter;
    const auto among = [&](std::string_view letters) { return letters.find(letter) + 1 != 0; };
    if (letter == '%') return "%";
    if (letter == 's') return fmt::sprintf(spec, next_string());
    const u64 word = next_word();
    if (letter == 'p') return fmt::sprintf(spec, std::bit_cast<const void*>(word));
    if (among("aAeEfFgG")) return fmt::sprintf(spec, std::bit_cast<f64>(word));
    if (!among("cdiouxX")) return "";
    return start.find_first_of("ljzt") == std::string_view::npos
               ? fmt::sprintf(spec, static_cast<i32>(word))
               : fmt::sprintf(spec, static_cast<i64>(word));
  } catch (const fmt::format_error&) {
    return std::string(start) + letter;
  }

  std::span<const u64> words_;
};

u64 payloads_offset(u64 packets) { return sizeof(Buffer) + packets * sizeof(Header); }

}  // namespace

u64 Hostcalls::buffer() {
  const std::scoped_lock lock(mutex_);
  if (buffer_ != nullptr) return buffer_->address;
  packets_ = std::bit_ceil(waves_);
  buffer_ = &memory_->allocate(payloads_offset(packets_) + packets_ * sizeof(Payload),
                               "the printf buffer");
  const u64 base = buffer_->address;
  new (buffer_->host) Buffer{.headers = base + sizeof(Buffer),
                             .payloads = base + payloads_offset(packets_),
                             .doorbell = base + offsetof(Buffer, signal),
                             .free_stack = packets_,
                             .index_mask = packets_ - 1,
                             .signal = {.mailbox = base + offsetof(Buffer, mailbox)}};
  auto* headers = reinterpret_cast<Header*>(buffer_->host + sizeof(Buffer));
  for (u64 index = 1; index < packets_; ++index) headers[index - 1].next = index;
  return base;
}

void Hostcalls::reset() {
  const std::scoped_lock lock(mutex_);
  if (buffer_ != nullptr) memory_->release(std::exchange(buffer_, nullptr)->address);
  messages_.clear();
}

/// A kernel can spoil the buffer, so nothing in it is trusted as an address or a length.
void Hostcalls::serve() {
  const std::scoped_lock lock(mutex_);
  if (buffer_ == nullptr) return;
  auto* headers = reinterpret_cast<Header*>(buffer_->host + sizeof(Buffer));
  auto* payloads = reinterpret_cast<Payload*>(buffer_->host + payloads_offset(packets_));
  u64 link = std::atomic_ref(reinterpret_cast<Buffer*>(buffer_->host)->ready_stack).exchange(0);
  for (u64 served = 0; link != 0 && served < packets_; ++served) {
    const u64 index = link % packets_;
    Header& header = headers[index];
    link = header.next;
    if (header.service != printf_service)
      throw Error(fmt::format("hostcall service {} is not supported", header.service));
    for (u64 lanes = header.lanes; lanes != 0; lanes &= lanes - 1)
      continue_message(payloads[index][std::countr_zero(lanes)]);
    std::atomic_ref(header.waiting).store(0);
  }
}

/// A slot's first word has the flags "first" and "last", a count of the words after it, and the id.
void Hostcalls::continue_message(std::span<u64, 8> slot) {
  u64& descriptor = slot[0];
  if ((descriptor & 1) != 0) descriptor = with_bit_field(descriptor ^ 1, 8, 56, next_message_++);
  const u64 id = descriptor >> 8;
  std::vector<u64>& words = messages_[id];
  words.insert(words.end(), slot.begin() + 1, slot.begin() + 1 + bit_field(descriptor, 5, 3));
  if ((descriptor & 2) == 0 || words.empty()) return;

  const bool is_error = (words.front() & 1) != 0;
  const std::string text = PrintfMessage(std::span(words).subspan(1)).text();
  std::FILE* stream = is_error ? stderr : stdout;
  descriptor = std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  if (is_error) complained_ = true;
  messages_.erase(id);
}

}  // namespace rasm::hip
