#pragma once

#include "compiler/driver/out_folder.h"
#include "compiler/driver/session.h"

namespace bnm::driver {

enum class Status : std::uint8_t { Success, ExpectFailed, BadProgram, RunFailed };

struct Command {
  enum class Verb : std::uint8_t { Run, Check, Emit, Doc };
  Verb verb = Verb::Run;
  Options options;
  Stage stage = Stage::Ir;
  bool json = false;
  bool profile = false;
  bool markdown = false;
  std::string doc_name;
  OutFolder out;  // None if its path is empty.
};

// The command, or the exit status once help or a mistake has been printed.
std::variant<Command, Status> parse_command_line(std::vector<std::string> words);

}  // namespace bnm::driver
