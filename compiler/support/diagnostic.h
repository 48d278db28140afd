// Messages about a user's program, and the errors that carry them.
#pragma once

#include <exception>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/support/source.h"

namespace bnm {

struct Label {
  Span span;
  std::string text;
};

struct Diagnostic {
  std::string code;  // Such as "unit-mismatch".
  Span span;
  std::string message;
  std::string hint;
  std::vector<Label> labels;  // Parts of the span's line to underline instead of the span.
  std::string note;
  std::string severity = "error";
};

std::string render(const Diagnostic& diagnostic);

// A mistake in the program, the command line or a data file.
struct CompileError : std::exception {
  explicit CompileError(Diagnostic found) : diagnostic(std::move(found)) {}
  CompileError(std::string code, Span span, std::string message, std::string hint = {})
      : diagnostic{std::move(code), span, std::move(message), std::move(hint)} {}
  [[nodiscard]] const char* what() const noexcept override { return diagnostic.message.c_str(); }
  Diagnostic diagnostic;
};

// A broken invariant of the compiler. No input should reach one.
struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

// "did you mean `x`?" for the nearest candidate, or `otherwise` if none is near.
std::string suggest(std::string_view name, std::span<const std::string> candidates, std::string otherwise);

// "`a`, `b`, `c`"
std::string quoted_list(std::span<const std::string> names);

}  // namespace bnm
