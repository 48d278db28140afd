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

struct MachineCode {
  std::vector<std::string> objects;  // ELF files, which call each other.
  std::vector<std::string> externs;
  // A digest of what it computes: the IR, the width of vectors and the build of bnmc, but not how it is
  // watched.
  std::string meaning;
};

struct Executable {
  runtime::Entry entry = nullptr;
  bool was_cached = false;
  std::shared_ptr<void> code;  // Keeps `entry` alive.
  MachineCode machine_code;
};

// Uses all cores if `threads` is 0. The code does not depend on their number.
Executable compile(const ir::Module& module, const Target& target,
                   const std::optional<std::filesystem::path>& cache_folder, int threads = 0);
Executable load(MachineCode code);

std::string emit_llvm(const ir::Module& module, const Target& target);
std::string emit_assembly(const ir::Module& module, const Target& target);

}  // namespace bnm::codegen
