#include "compiler/codegen/symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/abi.h"
#include "runtime/numerics/matmul_panels.h"
#include "runtime/watch.h"

// X(operation, name, SLEEF's bound on the error in tenths of an ulp)
// clang-format off
#define BNM_LIBRARY_MATHS(X)                                                                              \
  X(Exp, exp, u10) X(Log, log, u10) X(Pow, pow, u10) X(Expm1, expm1, u10) X(Log1p, log1p, u10)            \
  X(Sin, sin, u10) X(Cos, cos, u10) X(Tan, tan, u10) X(Asin, asin, u10) X(Acos, acos, u10)                \
  X(Atan, atan, u10) X(Atan2, atan2, u10) X(Sinh, sinh, u10) X(Cosh, cosh, u10) X(Tanh, tanh, u10)        \
  X(Erf, erf, u10) X(Erfc, erfc, u15) X(Lgamma, lgamma, u10)

// sleef.h declares only what the flags of the including file allow, and here only the addresses are wanted.
#define BNM_DECLARE(code, name, error)         \
  void Sleef_##name##d2_##error##sse2();       \
  void Sleef_##name##d4_##error##avx2();       \
  void Sleef_##name##d8_##error##avx512f();
extern "C" { BNM_LIBRARY_MATHS(BNM_DECLARE) }
#undef BNM_DECLARE
// clang-format on

namespace bnm::codegen {
namespace {

template <class Function>
const void* address(Function* function) {
  return reinterpret_cast<const void*>(function);
}

// These choose among the overloads of <cmath>.
const void* libm(double (*function)(double)) { return address(function); }
const void* libm(double (*function)(double, double)) { return address(function); }

// Hides the one in libm, which writes to a global.
double lgamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

const std::vector<Symbol>& runtime_symbols() {
#define BNM_SYMBOL(name) \
  Symbol { "bnm_" #name, address(runtime::name) }
  static const std::vector<Symbol> symbols{
      BNM_SYMBOL(input),      BNM_SYMBOL(output),        BNM_SYMBOL(fail_check), BNM_SYMBOL(allocate),
      BNM_SYMBOL(mark),       BNM_SYMBOL(release),       BNM_SYMBOL(discard),    BNM_SYMBOL(open_bag),
      BNM_SYMBOL(open_piece), BNM_SYMBOL(append),        BNM_SYMBOL(count_rows), BNM_SYMBOL(join),
      BNM_SYMBOL(run_chunks), BNM_SYMBOL(warn),          BNM_SYMBOL(multiply),   BNM_SYMBOL(multiply_panels),
      BNM_SYMBOL(stop),       BNM_SYMBOL(begin_progress)};
#undef BNM_SYMBOL
  return symbols;
}

void add_maths(std::vector<Symbol>& symbols) {
#define BNM_ADD(code, name, error)                                                               \
  symbols.push_back({maths_symbol(ir::Code::code, 1), libm(name)});                              \
  symbols.push_back({maths_symbol(ir::Code::code, 2), address(Sleef_##name##d2_##error##sse2)}); \
  symbols.push_back({maths_symbol(ir::Code::code, 4), address(Sleef_##name##d4_##error##avx2)}); \
  symbols.push_back({maths_symbol(ir::Code::code, 8), address(Sleef_##name##d8_##error##avx512f)});
  BNM_LIBRARY_MATHS(BNM_ADD)
#undef BNM_ADD
}

}  // namespace

std::string_view runtime_symbol(const void* address) {
  const auto found = std::ranges::find(runtime_symbols(), address, &Symbol::address);
  ensure(found != runtime_symbols().end(), "a function of the runtime has no symbol");
  return found->name;
}

std::string maths_symbol(ir::Code code, int width) {
  return fmt::format("bnm_{}_{}", ir::describe(code).name, width);
}

std::string extern_symbol(std::string_view name) { return fmt::format("bnm_extern_{}", name); }

std::vector<Symbol> symbols_for(std::span<const std::string> externs) {
  // What LLVM itself calls, for copies and for roundings that the target has no instruction for.
  std::vector<Symbol> symbols{{"memcpy", address(memcpy)}, {"memmove", address(memmove)},
                              {"memset", address(memset)}, {"floor", libm(floor)},
                              {"ceil", libm(ceil)},        {"rint", libm(rint)},
                              {"trunc", libm(trunc)}};
  symbols.insert(symbols.end(), runtime_symbols().begin(), runtime_symbols().end());
  add_maths(symbols);
  for (const std::string& name : externs) {
    const runtime::Extern* found = runtime::find_extern(name);
    ensure(found != nullptr, "the runtime has no such extern");
    symbols.push_back({extern_symbol(name), address(found->function)});
  }
  return symbols;
}

}  // namespace bnm::codegen
