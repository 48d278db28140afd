// The functions that `extern fn` may name. Nothing outside this table can be reached from BNM.
#pragma once

#include <cstdint>
#include <string_view>

namespace bnm::runtime {

// A row-major array, or a scalar with no shape. real is double and int is int64.
struct Operand {
  void* data;
  const std::int64_t* shape;
};

// Pure and thread-safe, and never throws. The caller allocates the result. A failure gives NaN.
using ExternFunction = void (*)(const Operand* arguments, const Operand* result) noexcept;

struct Extern {
  std::string_view name;
  std::string_view signature;  // As BNM writes the types: "(real[N, N], real[N, M]) -> real[N, M]".
  ExternFunction function;
};

// Null if there is none.
const Extern* find_extern(std::string_view name);

}  // namespace bnm::runtime
