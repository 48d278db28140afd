// From lowered IR to machine code. No LLVM type appears here.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "compiler/ir/ir.h"
#include "runtime/run.h"

namespace bnm::codegen {

struct Target {
  std::string cpu;
  std::string features;
  int vector_width = 1;  // Doubles in a register.
  bool runs_here = true;
  bool polls = false;           // Whether long loops look at the host's `stop` flag.
  bool shows_progress = false;  // This and the next leave marks for the host's `watch`.
  bool shows_operations = false;
};

// The host if `cpu` is empty or "native". Throws a CompileError for a name that is not known.
Target find_target(const std::string& cpu);

struct Executable {
  runtime::Entry entry = nullptr;
  bool was_cached = false;
  std::shared_ptr<void> code;  // Keeps `entry` alive.
};

Executable compile(const ir::Module& module, const Target& target,
                   const std::optional<std::filesystem::path>& cache_folder);

std::string emit_llvm(const ir::Module& module, const Target& target);
std::string emit_assembly(const ir::Module& module, const Target& target);

}  // namespace bnm::codegen
