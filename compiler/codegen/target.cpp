#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <array>
#include <set>

#include "compiler/codegen/compile.h"

namespace bnm::codegen {
namespace {

using Features = std::set<std::string>;

// Whether LLVM may use a feature in code like ours. Virtual machines often hide the others.
bool is_used_in_code(std::string_view feature) {
  constexpr std::array<std::string_view, 17> kFamilies{"sse",    "ssse",  "avx",  "fma", "bmi",      "lzcnt",
                                                       "popcnt", "movbe", "gfni", "xop", "tbm",      "egpr",
                                                       "ndd",    "nf",    "ccmp", "ppx", "push2pop2"};
  return std::ranges::any_of(kFamilies, [&](std::string_view family) { return feature.starts_with(family); });
}

Features features_of(const std::string& cpu) {
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(cpu, listed);
  llvm::StringMap<bool> implied;
  for (const llvm::StringRef feature : listed) llvm::X86::updateImpliedFeatures(feature, true, implied);
  Features all(listed.begin(), listed.end());
  for (const llvm::StringRef feature : implied.keys()) all.insert(feature.str());
  return all;
}

int vector_width(const Features& features) {
  const auto has = [&](const Features& wanted) { return std::ranges::includes(features, wanted); };
  if (has({"avx512f", "avx512bw", "avx512dq", "avx512vl", "fma"})) return 8;
  return has({"avx2", "fma"}) ? 4 : 2;
}

Target host_target(const llvm::StringMap<bool>& host) {
  Features present, settings;
  for (const auto& [name, is_present] : host) {
    if (is_present) present.insert(name.str());
    settings.insert((is_present ? "+" : "-") + name.str());
  }
  std::string cpu = llvm::sys::getHostCPUName().str();
  if (llvm::X86::parseArchX86(cpu, true) == llvm::X86::CK_None) cpu = "x86-64";
  return {cpu, fmt::format("{}", fmt::join(settings, ",")), vector_width(present), true};
}

}  // namespace

Target find_target(const std::string& cpu) {
  const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  if (cpu.empty() || cpu == "native") return host_target(host);

  llvm::SmallVector<llvm::StringRef> known;
  llvm::X86::fillValidCPUArchList(known, true);
  if (std::ranges::find(known, cpu) == known.end()) {
    const std::vector<std::string> names(known.begin(), known.end());
    throw CompileError(
        "unknown-cpu", {}, fmt::format("there is no processor named `{}`", cpu),
        suggest(cpu, names, "try `native`, `x86-64`, `x86-64-v3`, `x86-64-v4` or a name such as `znver3`"));
  }
  const Features features = features_of(cpu);
  const bool runs_here = std::ranges::all_of(features, [&](const std::string& feature) {
    return !is_used_in_code(feature) || host.lookup(feature);
  });
  return {cpu, "", vector_width(features), runs_here};
}

}  // namespace bnm::codegen
