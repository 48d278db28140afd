#include "compiler/driver/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "compiler/driver/diagnostic_output.h"
#include "compiler/driver/folders.h"
#include "compiler/syntax/characters.h"

namespace bnm::driver {
namespace {

constexpr const char* kExamples = R"(Examples:
  bnmc model.bnm
  bnmc run model.bnm --set "gain=30 Hz" --data d=trials.csv --out results
  bnmc doc decode

`bnmc run --help` lists the options of a run.

Exit status: 0 success, 1 an `expect` failed, 2 a mistake in the program, the
command line or a data file, 3 a failure while running.

Environment: BNM_PATH (folders for `import`), BNM_CACHE_DIR, BNM_STDLIB, NO_COLOR.)";

void add_bindings(CLI::App& app, const std::string& flag, const std::string& form, const std::string& help,
                  std::map<std::string, std::string>& bindings) {
  const auto bind = [&bindings, flag, form](const std::string& binding) {
    const std::size_t sign = binding.find('=');
    if (sign == std::string::npos)
      throw CLI::ValidationError(flag, fmt::format("`{}` is not of the form {}", binding, form));
    bindings[CLI::detail::trim_copy(plain_characters(binding.substr(0, sign)))] =
        CLI::detail::trim_copy(binding.substr(sign + 1));
  };
  app.add_option_function<std::string>(flag, bind, help)->type_name(form)->trigger_on_parse();
}

void add_program_options(CLI::App& app, Options& options) {
  app.add_option("FILE", options.file, "The program")->required();
  app.add_option("EXPERIMENT", options.settings.experiments, "The experiments; all by default");
  add_bindings(app, "--set", "NAME=VALUE", "Give a param another value, as in \"gain=30 Hz\"",
               options.settings.params);
  add_bindings(app, "--data", "NAME=PATH", "Read a data line from this file", options.settings.data);
  app.add_option("--cpu", options.cpu, "Compile for this CPU, such as x86-64-v3")->type_name("NAME");
  app.add_flag("--scalar", options.scalar, "Use one SIMD lane");
  app.add_flag_callback(
      "--no-optimize", [&] { options.optimize = false; }, "Skip the passes that only make the code faster");
  app.add_flag("--verify", options.verify, "Verify the IR after each pass");
}

}  // namespace

std::variant<Command, Status> parse_command_line(std::vector<std::string> words) {
  Command command;
  Options& options = command.options;
  options.stdlib_folder = default_stdlib_folder();
  bool uses_cache = true;

  CLI::App app("Compiles and runs BNM programs. `bnmc FILE` is `bnmc run FILE`.", "bnmc");
  app.set_version_flag("--version", "bnmc " BNM_VERSION);
  app.require_subcommand(1);
  CLI::App* run = app.add_subcommand("run", "Run a program's experiments");
  CLI::App* check = app.add_subcommand("check", "Parse and check a program, and run nothing");
  CLI::App* compile = app.add_subcommand("compile", "Compile a program into the cache, and run nothing");
  CLI::App* emit = app.add_subcommand("emit", "Show a stage of the compiler");
  CLI::App* doc = app.add_subcommand("doc", "Describe a name of the standard library");
  app.footer(kExamples);  // After the subcommands, which would inherit it.
  app.get_formatter()->enable_footer_formatting(false);
  CLI::Option* name =
      doc->add_option("NAME", command.doc_name, "A name or a topic; without it, list them all");
  doc->add_flag("--markdown", command.markdown, "Print the whole reference")->excludes(name);
  check->add_flag("--json", command.json, "Print the diagnostics as one JSON object, for an editor");
  for (CLI::App* each : {run, check, compile, emit}) add_program_options(*each, options);
  constexpr int kMostThreads = 4096;
  run->add_option("--seed", options.settings.seed, "The seed of every draw")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber.description(""));
  run->add_option("--threads", options.threads, "All cores by default; results do not depend on it")
      ->check(CLI::Range(1, kMostThreads).description(""));
  CLI::Option* out =
      run->add_option("--out", command.out.path, "Write an HTML report, JSON, CSV, NetCDF and SVG files here")
          ->type_name("DIR");
  const auto also = [&](figures::Format format) {
    return [&command, format] { command.out.formats.push_back(format); };
  };
  run->add_flag_callback("--png", also(figures::Format::Png), "Write each plot as PNG too")->needs(out);
  run->add_flag_callback("--pdf", also(figures::Format::Pdf), "Write each plot as PDF too")->needs(out);
  run->add_flag("--resume", command.resumes, "Go on from the progress that a stopped run saved under --out")
      ->needs(out);
  run->add_flag_callback(
      "--no-mpi", [&] { command.uses_mpi = false; }, "Under mpirun or srun, run alone and not as a rank");
  run->add_flag("--json", command.json, "Print the results as one JSON object");
  run->add_flag("--profile", command.profile, "Show time by source line, and why loops stayed scalar");
  run->add_flag_callback(
      "--no-cache", [&] { uses_cache = false; }, "Neither read nor write the cache of machine code");
  CLI::Option_group* stage = emit->add_option_group("stage");
  stage->add_flag_callback("--ir", [&] { command.stage = Stage::Ir; }, "BNM's IR, after all passes");
  stage->add_flag_callback("--llvm", [&] { command.stage = Stage::Llvm; }, "LLVM IR");
  stage->add_flag_callback("--asm", [&] { command.stage = Stage::Assembly; }, "Assembly");
  stage->require_option(1);

  const std::set<std::string> not_files{"run", "check", "compile", "emit",
                                        "doc", "-h",    "--help",  "--version"};
  if (words == std::vector<std::string>{"help"}) words = {"--help"};
  if (!words.empty() && !not_files.contains(words[0])) words.insert(words.begin(), "run");
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& done) {
    app.exit(done);
    return Status::Success;
  } catch (const CLI::ParseError& error) {
    tell({"command-line", {}, error.what(), "see `bnmc --help` and `bnmc run --help`"});
    return Status::BadProgram;
  }
  if (check->parsed()) command.verb = Command::Verb::Check;
  if (compile->parsed()) command.verb = Command::Verb::Compile;
  if (emit->parsed()) command.verb = Command::Verb::Emit;
  if (doc->parsed()) command.verb = Command::Verb::Doc;
  options.settings.needs_all_data = check->parsed();
  options.settings.draws_figures = !command.out.path.empty();
  if (uses_cache) options.cache_folder = default_cache_folder();
  return command;
}

}  // namespace bnm::driver
