// Users' text inside the XML, SVG and HTML that rasm writes.
#pragma once

#include <string>
#include <string_view>

namespace rasm {

/// Safe between tags and in a quoted attribute. What XML cannot hold, such as a control character
/// or a byte that is not UTF-8, becomes U+FFFD.
std::string markup_text(std::string_view text);

}  // namespace rasm
