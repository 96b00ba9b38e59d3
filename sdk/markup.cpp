#include "markup.hpp"

#include <boost/locale/utf.hpp>

namespace rasm {

std::string markup_text(std::string_view text) {
  constexpr std::string_view reserved = "<>&\"'\t\n\r";
  std::string safe;
  for (const char* at = text.begin(); at != text.end();) {
    const char* start = at;
    const auto code = boost::locale::utf::utf_traits<char>::decode(at, text.end());
    if (code < 0x80 && reserved.find(*start) != std::string_view::npos) {
      safe += "&#" + std::to_string(code) + ';';
    } else if (code < ' ' || code == 0xfffe || code == 0xffff || code > 0x10ffff) {
      safe += "\ufffd";
      at = code > 0x10ffff ? start + 1 : at;
    } else {
      safe.append(start, at);
    }
  }
  return safe;
}

}  // namespace rasm
