#include "compiler/dynamics/blocks.h"

#include <fmt/ranges.h>

#include "compiler/dynamics/network.h"
#include "compiler/dynamics/view.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/statements.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ir::Code;
using Role = Member::Role;

struct Write {
  std::vector<std::string> path;
  const ast::Statement* statement;
};

std::vector<std::string> path_of(const ast::Expr& target) {
  if (const auto* name = target.as<ast::Name>()) return {name->name};
  if (const auto* index = target.as<ast::Index>()) return path_of(*index->target);
  std::vector<std::string> path = path_of(*target.as<ast::Member>()->target);
  path.push_back(target.as<ast::Member>()->name);
  return path;
}

void add_writes(const ast::Statements& statements, std::vector<Write>& writes);

void add_writes(const ast::Expr& expr, std::vector<Write>& writes) {
  if (const auto* block = expr.as<ast::Block>()) add_writes(block->statements, writes);
  if (const auto* choice = expr.as<ast::If>()) {
    add_writes(*choice->then, writes);
    if (choice->otherwise) add_writes(*choice->otherwise, writes);
  }
}

void add_writes(const ast::Statements& statements, std::vector<Write>& writes) {
  for (const ast::Statement& each : statements) {
    if (const auto* assignment = each.as<ast::Assignment>())
      writes.push_back({path_of(*assignment->target), &each});
    if (each.as<ast::Definition>() != nullptr) writes.push_back({{each.name}, &each});
    if (const auto* loop = each.as<ast::For>()) add_writes(loop->body, writes);
    if (const auto* loop = each.as<ast::While>()) add_writes(loop->body, writes);
    if (const auto* evaluate = each.as<ast::Evaluate>()) add_writes(*evaluate->value, writes);
  }
}

std::vector<Write> writes_of(Line line) {
  std::vector<Write> writes;
  if (const auto* start = line.statement->as<ast::Start>()) {
    const ast::Expr* root = start->target.get();
    while (root->as<ast::Member>() != nullptr) root = root->as<ast::Member>()->target.get();
    if (root->as<ast::Name>() != nullptr) writes.push_back({path_of(*start->target), line.statement});
  }
  if (const auto* clause = line.statement->as<ast::Clause>()) add_writes(clause->body, writes);
  return writes;
}

// A misspelt state would otherwise define a name that nothing reads.
void require_read(Elaborator& e, Part& part, Line line, const Write& write) {
  const ast::Statements& body = line.clause().body;
  const std::string& name = write.path[0];
  const bool is_nested =
      std::ranges::none_of(body, [&](const ast::Statement& each) { return &each == write.statement; });
  if (write.statement->as<ast::Definition>() != nullptr &&
      (is_nested || std::ranges::any_of(body, [&](const ast::Statement& each) {
         return ast::free_names(each).contains(name);
       })))
    return;
  std::vector<std::string> states;
  for (const Member& member : part.members) {
    if (member.role == Role::State) states.push_back(member.name);
  }
  e.fail("not-assignable", fmt::format("`{}` is not a state of {}", name, part.title()),
         suggest(name, states,
                 part.kind == Part::Kind::Connection
                     ? fmt::format("a neuron's state is `post.{}`", name.substr(0, name.rfind("_post")))
                     : fmt::format("declare it as `state {} = ...`", name)));
}

// Nothing for a local name of the block.
std::optional<Target> find_target(Elaborator& e, Part& part, Line line, const Write& write) {
  const Elaborator::At at(e, write.statement->span);
  const std::vector<std::string>& path = write.path;
  const bool is_end = part.kind == Part::Kind::Connection && (path[0] == "pre" || path[0] == "post");
  Part* holder = &part;
  if (is_end) holder = (path[0] == "pre" ? part.source : part.target).part;
  if (!is_end && line.sight == Sight::Inline && part.find(path[0]) == nullptr) holder = part.parent;
  std::size_t depth = is_end && path.size() > 1 ? 1 : 0;
  Member* member = holder->find(path[depth]);
  if (member == nullptr && !is_end) {
    const bool is_local = std::ranges::any_of(writes_of(line), [&](const Write& other) {
      return other.statement->as<ast::Definition>() != nullptr && other.path[0] == path[0];
    });
    if (!is_local || write.statement->as<ast::Definition>() != nullptr) require_read(e, part, line, write);
    return std::nullopt;
  }
  while (member != nullptr && member->role == Role::Child && depth + 1 < path.size() &&
         part.kind == Part::Kind::Circuit) {
    holder = member->child;
    member = holder->find(path[++depth]);
  }
  if (member == nullptr || member->role != Role::State) {
    e.fail(
        "not-assignable",
        fmt::format("`{}` is not a state of {}, so a block cannot assign it", path[depth], holder->title()),
        member != nullptr && member->role == Role::Input
            ? "an input is given outside blocks; to let an event set it, add a `state`"
            : "declare it as a `state`, or give a local value another name");
  }
  return Target{holder, member, {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(depth) + 1}};
}

}  // namespace

std::vector<Target> targets_of(Elaborator& e, Part& part, Line line) {
  std::vector<Target> targets;
  for (const Write& write : writes_of(line)) {
    const std::optional<Target> target = find_target(e, part, line, write);
    if (target && std::ranges::count(targets, target->path, &Target::path) == 0) targets.push_back(*target);
  }
  return targets;
}

bool is_assigned(const Part& part, const Member& state, ast::Clause::Kind from) {
  const std::string key = part.key(state.name) + ".";
  for (const Part* around = &part; around != nullptr; around = around->parent) {
    for (const Line& line : around->lines) {
      if (line.statement->as<ast::Clause>() != nullptr && line.clause().kind < from) continue;
      for (const Write& write : writes_of(line)) {
        if (fmt::format("{}{}.", around->path, fmt::join(write.path, ".")).starts_with(key)) return true;
      }
    }
  }
  return false;
}

std::vector<Value> run_block(Place& place, Line line, const std::vector<Target>& targets, ir::Value* key) {
  Elaborator& e = place.moment.network.e;
  const Place::Enter enter(place, line, key);
  Scope scope = place.scope_for(*line.statement, line.sight);
  for (const Target& target : targets) {
    const std::string& root = target.path[0];
    const std::optional<Scope::Found> found = scope.find(root);
    const Value value = found && found->is_mutable ? *found->value : place.resolve(root, line.sight).value();
    scope = scope.with(root, make_assignable(e, value, std::span(target.path).subspan(1)), true);
  }
  const Scope after = run_statements(e, line.clause().body, scope);
  std::vector<Value> written;
  for (const Target& target : targets) {
    const auto reach = [&](const Scope& where) {
      Value value = where.latest_mutable(target.path[0]);
      for (const std::string& name : std::span(target.path).subspan(1)) value = field_of(e, value, name);
      return value;
    };
    written.push_back(with_shape_of(e, reach(after), reach(scope)));
  }
  return written;
}

void require_finite(Moment& moment, const Part& part, const Member& state, const Value& value,
                    ir::Value* index) {
  Elaborator& e = moment.network.e;
  map_fields(e, {value}, [&](const std::vector<Value>& field) -> Value {
    const Tensor* tensor = field[0].tensor();
    if (tensor == nullptr || tensor->kind != Kind::Real) return {};
    if (tensor->rank() > 0) {
      ir::Block* body = e.ir.open_body(tensor->data->shape[0], {});
      ir::Value* k = body->parameters[0];
      in_turn(e, body, [&] {
        require_finite(moment, part, state, element_at(e, *tensor, k), index != nullptr ? index : k);
        return Value{};
      });
      e.ir.loop(body, {}, {});
      return {};
    }
    if (part.parent == nullptr && part.count != nullptr) index = nullptr;
    std::vector<Tensor> shown{*tensor, moment.network.dt.with(moment.clock.t)};
    if (index != nullptr) shown.push_back(plain(index));
    ir::Value* is_finite = e.ir.apply(Code::Less, {e.ir.apply(Code::Abs, {tensor->data}),
                                                   e.ir.real(std::numeric_limits<double>::infinity())});
    const std::string name = part.path.find('%') != std::string::npos ? state.name : part.key(state.name);
    e.check(is_finite, "diverged",
            fmt::format("`{}` became {{}} at t = {{}}{}", name,
                        index != nullptr ? fmt::format(", in {} {{}}", part.element_noun()) : ""),
            "try a smaller `dt`, or another `method` such as `exponential_euler`; if that fails too, the "
            "equations themselves blow up",
            shown);
    return {};
  });
}

}  // namespace bnm::dynamics
