#include "compiler/elaborate/globals.h"

#include <algorithm>

#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/data.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/params.h"
#include "compiler/elaborate/primitives.h"
#include "compiler/support/hash.h"

namespace bnm::elaborate {
namespace {

using Params = std::set<const ast::Statement*>;
using DefinitionKind = ast::Definition::Kind;
constexpr std::string_view kCycle = "cycle";

bool defines(const Global& global, DefinitionKind kind) {
  const auto* definition = global.statement->as<ast::Definition>();
  return definition != nullptr && definition->kind == kind;
}

bool rebinds_any(const Frame& frame, const Params& params) {
  return std::ranges::any_of(params,
                             [&](const ast::Statement* param) { return frame.rebound.contains(param); });
}

class InProgress {
 public:
  InProgress(Elaborator& e, const ast::Statement& statement) : e_(e), statement_(&statement) {
    e.definitions_in_progress.insert(statement_);
  }
  ~InProgress() { e_.definitions_in_progress.erase(statement_); }
  InProgress(const InProgress&) = delete;
  InProgress& operator=(const InProgress&) = delete;

 private:
  Elaborator& e_;
  const ast::Statement* statement_;
};

Frame::Evaluated evaluate_in(Elaborator& e, const std::shared_ptr<Frame>& frame, const Global& global) {
  const ast::Statement& statement = *global.statement;
  const ir::Builder::Inside inside(e.ir, frame->block);
  // Imported files have streams of their own.
  const std::uint64_t path =
      global.file == e.main_file ? 0 : hash_text(0, global.file->source.path.filename().string());
  const Saved context(e.context, {{e.root_key, path},
                                  e.context.blame,
                                  e.context.in_user_code,
                                  e.context.library_call,
                                  frame->derivatives,
                                  frame});
  const Saved calls(e.call_depth, 0);
  const Specialising specialising(e, *global.file, statement.name);
  const Elaborator::At at(e, statement.span);
  const InProgress in_progress(e, statement);
  const Saved read(e.params_read, {});
  const Saved purpose(e.ir.purpose, 0);

  const Scope empty(*global.file);
  Scope sized = empty;
  Value value;
  if (defines(global, DefinitionKind::Param)) {
    e.params_read.insert(&statement);
    value = evaluate_param(e, statement, sized);
  } else {
    value = defines(global, DefinitionKind::Data) ? evaluate_data(e, statement, sized)
                                                  : evaluate_definition(e, statement, sized);
  }
  return {sized.with(statement.name, std::move(value)).since(empty), e.params_read};
}

const Frame::Evaluated& evaluated(Elaborator& e, const Global& global) {
  std::vector<std::shared_ptr<Frame>> frames;
  for (std::shared_ptr<Frame> frame = e.context.frame; frame; frame = frame->outer) {
    const auto found = frame->evaluated.find(global.statement);
    if (found != frame->evaluated.end() && std::ranges::none_of(frames, [&](const auto& inner) {
          return rebinds_any(*inner, found->second.params);
        })) {
      return found->second;
    }
    frames.push_back(frame);
  }
  if (is_in_progress(e, global)) {
    e.fail(kCycle, fmt::format("`{}` is defined in terms of itself", global.statement->name),
           "to use earlier elements, define it as `x[i in 0..n] = ...`");
  }
  // Which params it reads shows only once it has been evaluated. The trial goes in a block that is dropped.
  std::shared_ptr<Frame> home = frames.back();
  if (frames.size() > 1) {
    const ir::Builder::Inside inside(e.ir, frames[0]->block);
    const auto trial =
        std::make_shared<Frame>(Frame{frames[0], e.ir.open(ir::Block::Role::Branch), frames[0]->derivatives});
    const Params params = evaluate_in(e, trial, global).params;
    home = *std::ranges::find_if(
        frames, [&](const auto& frame) { return !frame->outer || rebinds_any(*frame, params); });
  }
  Frame::Evaluated result = evaluate_in(e, home, global);
  // A value may hold its own frame, and neither would then be freed.
  e.kept.emplace_back(nullptr, [home](void*) { home->evaluated.clear(); });
  return home->evaluated[global.statement] = std::move(result);
}

Value value_of(Elaborator& e, const Global& global, const std::string& name, const Scope& asking) {
  Scope scope(*global.file);
  scope.calls = asking.calls;
  const ir::Builder::Inside everywhere(e.ir, e.program.module.main);
  if (const auto* function = global.statement->as<ast::Function>()) return make_closure(e, *function, scope);
  if (global.statement->as<ast::Declaration>() != nullptr)
    return make_constructor(e, *global.statement, scope);
  return global_value(e, global, name);
}

std::optional<Value> find_standard(Elaborator& e, const std::string& name, const Scope& scope) {
  if (std::optional<Value> primitive = find_primitive(e, name)) return primitive;
  const std::optional<Global> global = e.library.find_standard(name, scope.file->source.is_stdlib);
  return global ? std::optional(value_of(e, *global, name, scope)) : std::nullopt;
}

bool is_active(const Scope& scope, const ast::Function* function) {
  for (const CallChain* link = scope.calls.get(); link != nullptr; link = link->caller.get()) {
    if (link->function == function) return true;
  }
  return false;
}

[[noreturn]] void refuse_unknown(Elaborator& e, const std::string& name, const Scope& scope,
                                 std::vector<std::string> names) {
  for (const CallChain* link = scope.calls.get(); link != nullptr; link = link->caller.get()) {
    if (link->function->name != name) continue;
    e.fail("recursion", fmt::format("`{}` calls itself, and BNM has no recursion", name),
           "use `for` or `while` with a `mut` variable");
  }
  for (const auto& more : {scope.names(), e.library.visible_names(*scope.file), primitive_names()}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  const std::string as_unit = fmt::format("a unit is read only after a number, as in `1 {}`", name);
  const bool is_unit = find_unit(name).has_value();
  e.fail("unknown-name", fmt::format("`{}` is not defined", name),
         is_unit && name.size() > 1
             ? as_unit
             : suggest(name, names, "define it before this line, or at the top level"));
}

}  // namespace

bool is_in_progress(const Elaborator& e, const Global& global) {
  return e.definitions_in_progress.contains(global.statement);
}

Value global_value(Elaborator& e, const Global& global, const std::string& name) {
  const Frame::Evaluated& found = evaluated(e, global);
  e.params_read.insert(found.params.begin(), found.params.end());
  const Value* value = found.names.find(name);
  if (value == nullptr)
    e.fail("unknown-name", fmt::format("the size `{}` is not bound", name), "give the `data` line a value");
  return *value;
}

std::optional<Value> find_standard(Elaborator& e, const std::string& name) {
  static const File kStandard{.source = {.is_stdlib = true}};
  return find_standard(e, name, Scope(kStandard));
}

Value look_up(Elaborator& e, const std::string& name, const Scope& scope) {
  if (const std::optional<Scope::Found> found = scope.find(name)) return *found->value;
  if (std::optional<Value> member = find_member_function(e, scope, name)) return *member;
  if (const std::optional<Global> global = Library::find_own(*scope.file, name))
    return value_of(e, *global, name, scope);
  if (std::optional<Value> standard = find_standard(e, name, scope)) return *standard;
  refuse_unknown(e, name, scope, {});
}

Value look_up_function(Elaborator& e, const std::string& name, const Scope& scope,
                       const Arguments& arguments) {
  if (const std::optional<Scope::Found> found = scope.find(name, is_callable)) return *found->value;
  const std::optional<Value> member = find_member_function(e, scope, name);
  const ast::Function* syntax = member ? syntax_of(*member) : nullptr;
  if (member && arguments.size() <= syntax->parameters.size() && !is_active(scope, syntax)) return *member;
  const std::optional<Global> own = Library::find_own(*scope.file, name);
  if (own && !defines(*own, DefinitionKind::Param) && !defines(*own, DefinitionKind::Data)) {
    try {
      if (Value value = value_of(e, *own, name, scope); is_callable(value)) return value;
    } catch (const CompileError& error) {
      if (error.diagnostic.code != kCycle) throw;  // As in `mean = mean(x)`.
    }
  }
  if (std::optional<Value> standard = find_standard(e, name, scope)) return *standard;
  if (member || own || scope.find(name)) return look_up(e, name, scope);
  refuse_unknown(e, name, scope,
                 arguments.empty() ? std::vector<std::string>{} : names_of(arguments[0].value));
}

const ast::Function* declared_function(Elaborator& e, const std::string& name, const Scope& scope) {
  if (const std::optional<Scope::Found> found = scope.find(name, is_callable))
    return syntax_of(*found->value);
  std::optional<Global> global = Library::find_own(*scope.file, name);
  if (!global) global = e.library.find_standard(name, scope.file->source.is_stdlib);
  return global ? global->statement->as<ast::Function>() : nullptr;
}

Value make_constructor(const Elaborator& e, const ast::Statement& declaration, const Scope& scope) {
  return make_function(e, declaration.name, [&declaration, scope](Elaborator& e, const Arguments& arguments) {
    const Specialising specialising(e, *scope.file, declaration.name);
    return e.domains.instantiate(e, declaration, scope.behind(Scope::Barrier::Function), arguments);
  });
}

Value rebind_param(Elaborator& e, const ast::Binder& binder, const Scope& scope, const Value& value) {
  const std::optional<Global> global = Library::find_own(*scope.file, binder.name);
  if (!global || !defines(*global, DefinitionKind::Param)) return value;
  const Elaborator::At at(e, binder.values->span);
  Scope sized(*global->file);
  const Value fitted = fit_param(e, *global->statement, global_value(e, *global, binder.name), value, sized);
  const auto frame = std::make_shared<Frame>(
      Frame{e.context.frame, e.ir.block(), e.context.derivatives, {global->statement}});
  frame->evaluated[global->statement] = {Record{{{binder.name, fitted}}}, {global->statement}};
  e.context.frame = frame;
  return fitted;
}

}  // namespace bnm::elaborate
