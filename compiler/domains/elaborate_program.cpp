#include "compiler/domains/elaborate_program.h"

#include <algorithm>

#include "compiler/domains/distribution.h"
#include "compiler/domains/experiment.h"
#include "compiler/domains/model.h"
#include "compiler/domains/population.h"
#include "compiler/domains/sampler.h"
#include "compiler/dynamics/instance.h"
#include "compiler/elaborate/data.h"
#include "compiler/elaborate/feeds.h"
#include "compiler/elaborate/globals.h"
#include "compiler/elaborate/statements.h"
#include "compiler/elaborate/unknown_names.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {
namespace {

using elaborate::File;
using elaborate::Library;
using DefinitionKind = ast::Definition::Kind;

Value instantiate(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                  const Arguments& arguments) {
  switch (declaration.as<ast::Declaration>()->kind) {
    case ast::Declaration::Kind::Distribution:
      return make_distribution(e, declaration, scope, arguments);
    case ast::Declaration::Kind::Model:
      return make_model(e, declaration, scope, arguments);
    case ast::Declaration::Kind::Sampler:
      return make_sampler(e, declaration, scope, arguments);
    case ast::Declaration::Kind::Population:
      return make_population(e, declaration, scope, arguments);
    case ast::Declaration::Kind::Neuron:
    case ast::Declaration::Kind::Synapse:
    case ast::Declaration::Kind::Circuit:
      return dynamics::make_instance(e, declaration, scope, arguments);
  }
  throw InternalError("a declaration of no known kind");
}

[[noreturn]] void refuse_name(const File& file, std::string_view what, const std::string& name,
                              const std::vector<std::string>& names) {
  throw CompileError("command-line", {},
                     fmt::format("`{}` has no {} `{}`", file.source.path.string(), what, name),
                     suggest(name, names, "it has " + quoted_list(names)));
}

void require_declared(const File& file, const std::map<std::string, std::string>& given, DefinitionKind kind,
                      std::string_view what) {
  std::vector<const File*> files = file.imports;
  files.insert(files.begin(), &file);
  std::vector<std::string> names;
  for (const File* each : files) {
    for (const ast::Statement& statement : each->statements) {
      const auto* definition = statement.as<ast::Definition>();
      if (definition != nullptr && definition->kind == kind) names.push_back(statement.name);
    }
  }
  for (const auto& entry : given) {
    if (std::ranges::find(names, entry.first) == names.end()) refuse_name(file, what, entry.first, names);
  }
}

std::vector<const ast::Statement*> chosen_experiments(const File& file,
                                                      const std::vector<std::string>& wanted) {
  std::vector<const ast::Statement*> chosen;
  std::vector<std::string> names;
  for (const ast::Statement& statement : file.statements) {
    if (statement.as<ast::Experiment>() == nullptr) continue;
    names.push_back(statement.name);
    if (wanted.empty() || std::ranges::find(wanted, statement.name) != wanted.end())
      chosen.push_back(&statement);
  }
  for (const std::string& name : wanted) {
    if (std::ranges::find(names, name) == names.end()) refuse_name(file, "experiment", name, names);
  }
  return chosen;
}

// Collects mistakes, if there is a list for them.
class Mistakes {
 public:
  explicit Mistakes(std::vector<Diagnostic>* found) : found_(found) {}

  // False if the work failed, or if no more is worth trying.
  bool attempt(const std::function<void()>& work) {
    constexpr int kMostFailures = 100;
    if (failures_ >= kMostFailures) return false;
    try {
      work();
      return true;
    } catch (const CompileError& error) {
      if (found_ == nullptr) throw;
      const Diagnostic& mistake = error.diagnostic;
      failures_ += mistake.code == "limit" ? kMostFailures : 1;
      const auto place = [](const Diagnostic& each) {
        return std::tie(each.span.source, each.span.line, each.span.column);
      };
      if (std::ranges::count(*found_, place(mistake), place) == 0) found_->push_back(mistake);
      return false;
    }
  }

 private:
  std::vector<Diagnostic>* found_;
  int failures_ = 0;
};

// After a statement fails, those that read its names are passed over.
void run_experiment(Elaborator& e, const ast::Statement& experiment, Mistakes& mistakes) {
  Scope scope = start_experiment(e, experiment);
  ast::Effects lost;
  const auto is_lost = [&](const std::string& name) { return lost.assigned.contains(name); };
  for (const ast::Statement& statement : experiment.as<ast::Experiment>()->body) {
    if ((lost.assigned.empty() || std::ranges::none_of(free_names(statement), is_lost)) &&
        mistakes.attempt([&] { scope = run_statements(e, {&statement, 1}, scope); }))
      continue;
    add_effects(statement, lost);
    const auto* definition = statement.as<ast::Definition>();
    if (definition == nullptr || !definition->type) continue;
    for (const ast::ExprPtr& size : definition->type->sizes) {
      const auto* name = size->as<ast::Name>();
      if (name != nullptr && !scope.find(name->name) && !Library::find_own(*e.main_file, name->name))
        lost.assigned.insert(name->name);
    }
  }
}

// Definitions that no experiment needs are checked in a block that is never run.
void check_unused_definitions(Elaborator& e, Mistakes& mistakes) {
  e.context.frame->block = e.ir.open(ir::Block::Role::Branch);
  for (const ast::Statement& statement : e.main_file->statements) {
    if (statement.as<ast::Definition>() == nullptr) continue;
    mistakes.attempt([&] {
      try {
        global_value(e, {e.main_file, &statement}, statement.name);
      } catch (const CompileError& error) {
        if (error.diagnostic.code != elaborate::kDataError || e.settings.needs_all_data) throw;
      }
    });
  }
}

}  // namespace

void elaborate_program(Library& library, const File& file, const elaborate::Settings& settings,
                       elaborate::Program& program, std::vector<Diagnostic>* mistakes) {
  require_declared(file, settings.params, DefinitionKind::Param, "param");
  require_declared(file, settings.data, DefinitionKind::Data, "data line");
  Elaborator e(library, settings, program, {instantiate, report, expect});
  e.main_file = &file;
  Mistakes found(mistakes);
  for (const ast::Statement* experiment : chosen_experiments(file, settings.experiments))
    run_experiment(e, *experiment, found);
  check_unused_definitions(e, found);
  for (const ast::Expr* name : unknown_names(e)) {
    found.attempt([&] {
      const Elaborator::At at(e, name->span);
      look_up(e, name->as<ast::Name>()->name, Scope(file));
    });
  }
  if (mistakes != nullptr && !mistakes->empty()) return;
  if (settings.feeds != nullptr) settings.feeds->own_strings = program.strings.size();
  for (const auto& finish : e.finishers) finish();
  program.rank_strings();
}

}  // namespace bnm::domains
