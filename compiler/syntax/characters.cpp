#include "compiler/syntax/characters.h"

#include <algorithm>
#include <array>

#include "compiler/support/diagnostic.h"
#include "support/Utf8.h"

namespace bnm {
namespace {

using antlrcpp::Utf8;

struct Spelling {
  char32_t plain;
  std::u32string_view others;
};

constexpr std::array kSpellings{
    Spelling{U' ',
             U"\f\v\u00A0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u200B\u202F\u205F\u2060\u3000"
             U"\uFEFF"},
    Spelling{U'-', U"\u2010\u2011\u2012\u2013\u2212"},  // Hyphens, dashes and the minus sign.
    Spelling{U'*', U"\u00B7\u00D7\u2217\u2219\u22C5"},  // Dots, the times sign and the asterisk.
    Spelling{U'/', U"\u00F7\u2044\u2215"},
    Spelling{U'~', U"\u02DC\u223C"},
    Spelling{U'\'', U"\u2018\u2019\u2032"},
    Spelling{U'"', U"\u201C\u201D\u201E"},
};

char32_t plain(char32_t character) {
  const auto has_it = [&](const Spelling& spelling) {
    return spelling.others.find(character) != std::u32string_view::npos;
  };
  const auto* const found =
      character >= U' ' && character <= U'~' ? kSpellings.end() : std::ranges::find_if(kSpellings, has_it);
  return found != kSpellings.end() ? found->plain : character;
}

}  // namespace

void settle_encoding(Source& source) {
  std::string& text = source.text;
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  const bool is_wide = text.find('\0') != std::string::npos;
  if (!is_wide && Utf8::strictDecode(text)) return;

  const std::u32string decoded = Utf8::lenientDecode(text);
  const std::u32string before = decoded.substr(0, std::min(decoded.find(U'\uFFFD'), decoded.find(U'\0')));
  text = Utf8::lenientEncode(decoded);  // So that the line can be shown.
  throw CompileError("encoding",
                     {&source, static_cast<int>(std::ranges::count(before, U'\n')) + 1,
                      static_cast<int>(before.size() - before.rfind(U'\n')), 1},
                     is_wide ? "this is not UTF-8 text: it has zero bytes, as UTF-16 has"
                             : "this is not UTF-8 text: it may be Latin-1 or Windows-1252",
                     "save the file with the UTF-8 encoding");
}

std::string plain_characters(std::string_view text) {
  std::u32string characters = Utf8::lenientDecode(text);
  enum class Within : std::uint8_t { Code, Comment, String, CurlyString } within = Within::Code;
  bool is_escaped = false;
  char32_t mu = 0;  // The micro sign or the Greek letter, whichever the file has first.
  for (char32_t& character : characters) {
    if (character == U'\n') {
      within = Within::Code;
    } else if (within == Within::Code) {
      if (character == U'#') within = Within::Comment;
      if (plain(character) == U'"') within = character == U'"' ? Within::String : Within::CurlyString;
      character = plain(character);
      if (character == U'\u00B5' || character == U'\u03BC') character = mu = mu != 0 ? mu : character;
    } else if (within != Within::Comment && !is_escaped &&
               (within == Within::String ? character : plain(character)) == U'"') {
      character = U'"';
      within = Within::Code;
    }
    is_escaped = character == U'\\' && !is_escaped;
  }
  return Utf8::lenientEncode(characters);
}

}  // namespace bnm
