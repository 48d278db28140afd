#include "compiler/driver/diagnostic_output.h"

#include <fmt/color.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

namespace bnm::driver {
namespace {

using Json = nlohmann::ordered_json;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Like the caret under an excerpt, a place ends with its first line.
Json place(const Span& span) {
  if (span.source == nullptr) return Json::object();
  const int rest = character_count(span.source->line(span.line)) - span.column + 1;
  return {{"file", span.source->path.string()},
          {"line", span.line},
          {"column", span.column},
          {"length", std::max(0, std::min(span.length, rest))}};
}

Json describe(const Diagnostic& diagnostic) {
  Json json{{"severity", diagnostic.severity}, {"code", diagnostic.code}, {"message", diagnostic.message}};
  json.update(place(diagnostic.span));
  if (!diagnostic.note.empty()) json["note"] = diagnostic.note;
  if (!diagnostic.hint.empty()) json["hint"] = diagnostic.hint;
  for (const Label& label : diagnostic.labels) {
    json["labels"].push_back(place(label.span));
    json["labels"].back()["message"] = label.text;
  }
  return json;
}

}  // namespace

bool is_at_terminal() { return isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb"; }

// If standard error is closed or full, there is nowhere to say so.
void tell(const Diagnostic& diagnostic) {
  const std::string rendered = render(diagnostic);
  const std::string_view text = rendered;
  if (!is_at_terminal() || !variable("NO_COLOR").empty()) {
    std::fwrite(text.data(), 1, text.size(), stderr);
    return;
  }
  const auto colour = diagnostic.severity == "error" ? fmt::terminal_color::red : fmt::terminal_color::yellow;
  const std::size_t colon = text.find(':');
  const std::size_t end = text.find('\n');
  const std::string styled =
      fmt::format("{}{}{}", fmt::styled(text.substr(0, colon), fmt::fg(colour) | fmt::emphasis::bold),
                  fmt::styled(text.substr(colon, end - colon), fmt::emphasis::bold), text.substr(end));
  std::fwrite(styled.data(), 1, styled.size(), stderr);
}

std::string diagnostics_to_json(std::span<const Diagnostic> diagnostics) {
  Json json{{"format", 1}, {"diagnostics", Json::array()}};
  for (const Diagnostic& diagnostic : diagnostics) json["diagnostics"].push_back(describe(diagnostic));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace bnm::driver
