#pragma once

#include "compiler/driver/ending.h"
#include "compiler/driver/out_folder.h"
#include "compiler/driver/session.h"

namespace bnm::driver {

struct Command {
  enum class Verb : std::uint8_t { Run, Check, Compile, Emit, Doc };
  Verb verb = Verb::Run;
  Options options;
  Stage stage = Stage::Ir;
  bool json = false;
  bool profile = false;
  bool resumes = false;
  bool uses_mpi = true;  // Under a launcher.
  bool markdown = false;
  std::string doc_name;
  OutFolder out;  // None if its path is empty.
};

// The command, or the exit status once help or a mistake has been printed.
std::variant<Command, Status> parse_command_line(std::vector<std::string> words);

}  // namespace bnm::driver
