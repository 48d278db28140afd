// The functions that `extern fn` may name. Nothing outside this table can be reached from BNM.
#pragma once

#include <cstdint>
#include <string_view>

namespace bnm::runtime {

// A row-major array, or a scalar with no shape. real is double, int is int64 and bool is a byte.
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
  // Memory is safe only if the caller has checked the values, so none but the stdlib may declare it.
  bool trusts_arguments = false;
  // The result is the first argument's own storage, which no other argument may share.
  bool is_in_place = false;
};

// Null if there is none.
const Extern* find_extern(std::string_view name);

}  // namespace bnm::runtime
