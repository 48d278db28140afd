#include "runtime/io/cell_text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>

namespace bnm::io {
namespace {

constexpr std::string_view kNonBreakingSpace = "\u00a0";
constexpr std::string_view kMinusSign = "\u2212";

char lower_case_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, lower_case_letter);
}

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {std::string_view(" "), std::string_view("\t"), kNonBreakingSpace}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_case_letter);
  return result;
}

std::string composed(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                 &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

bool is_missing(std::string_view text) {
  // Not in any case: "Na" is an ion and "Nan" a name.
  return text.empty() || text == "NA" || text == "N/A" || text == "n/a" || text == "#N/A" || text == "NaN" ||
         text == "nan";
}

std::optional<double> parse_real(std::string_view text, bool decimal_comma) {
  std::string respelled;
  if (decimal_comma || text.starts_with(kMinusSign)) {
    respelled = text;
    if (text.starts_with(kMinusSign)) respelled.replace(0, kMinusSign.size(), "-");
    if (decimal_comma && text.find('.') != std::string_view::npos) return std::nullopt;
    if (decimal_comma) std::ranges::replace(respelled, ',', '.');
    text = respelled;
  }
  if (const auto value = parse<double>(text)) return value;
  if (equals_in_any_case(text, "true")) return 1;
  if (equals_in_any_case(text, "false")) return 0;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse<std::int64_t>(text); }

std::string quote(std::string_view text) {
  std::string shown = fmt::format("{:.60}", text);
  if (shown.size() < text.size()) shown += "...";
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' '; }, ' ');
  return fmt::format("`{}`", shown);
}

// A path is the standard library's one converter between encodings that is not deprecated.
std::string to_utf8(std::u16string_view text) { return std::filesystem::path(text).string(); }
std::string to_utf8(std::u32string_view text) { return std::filesystem::path(text).string(); }

}  // namespace bnm::io
