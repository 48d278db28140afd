#include "compiler/dynamics/part.h"

#include <ranges>

namespace bnm::dynamics {
namespace {

using Role = Member::Role;
using ClauseKind = ast::Clause::Kind;

Member* find_in(std::deque<Member>& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &Member::name);
  return found != members.end() ? &*found : nullptr;
}

bool is_spike(ClauseKind kind) { return kind <= ClauseKind::SpikeCount; }

std::optional<Role> role_of(const ast::Statement& statement) {
  if (const auto* definition = statement.as<ast::Definition>()) {
    if (definition->kind > ast::Definition::Kind::Draw) return std::nullopt;
    return definition->is_state ? Role::State : Role::Definition;
  }
  if (statement.as<ast::Function>() != nullptr) return Role::Function;
  if (statement.as<ast::Input>() != nullptr) return Role::Input;
  if (statement.as<ast::Group>() != nullptr || statement.as<ast::Connect>() != nullptr) return Role::Child;
  return std::nullopt;
}

// Where the statement belongs, if not in a part of this kind.
std::optional<std::string_view> other_home(const ast::Statement& statement, Part::Kind kind) {
  const auto only_in = [&](bool is_here, std::string_view home) {
    return is_here ? std::nullopt : std::optional(home);
  };
  if (const auto* clause = statement.as<ast::Clause>()) {
    if (clause->kind <= ClauseKind::Refractory) return only_in(kind == Part::Kind::Group, "a `neuron`");
    return only_in(clause->kind >= ClauseKind::When || kind == Part::Kind::Connection,
                   "a `synapse`, or the braces of a `connect`");
  }
  if (role_of(statement) == Role::Child || statement.as<ast::Start>() != nullptr)
    return only_in(kind == Part::Kind::Circuit, "a `circuit`");
  ast::Effects effects;
  add_effects(statement, effects);
  return only_in(role_of(statement) || statement.as<ast::Equation>() != nullptr ||
                     (statement.as<ast::Evaluate>() != nullptr && effects.assigned.empty()) ||
                     (statement.as<ast::Assignment>() != nullptr && kind != Part::Kind::Group),
                 "a function, or a block such as `when c { }`");
}

// A connection with no name is known by its place among those.
std::string name_of(const ast::Statement& statement, const std::deque<Member>& members) {
  if (!statement.name.empty()) return statement.name;
  return fmt::format("%connection {}", std::ranges::count_if(members, [](const Member& member) {
                       return member.name.starts_with('%');
                     }));
}

void add_member(Elaborator& e, Part& part, Line line, Role role) {
  const ast::Statement& statement = *line.statement;
  const Elaborator::At at(e, statement.name_span);
  const std::string_view keyword = part.kind == Part::Kind::Connection ? "delay" : "refractory";
  if (part.kind != Part::Kind::Circuit && statement.name == keyword) {
    e.fail("syntax", fmt::format("this only defines a name `{}`, which would have no effect", keyword),
           fmt::format("write `{0} 2 ms` or `{0} draw(D)`, with no `=`", keyword));
  }
  if (statement.name == "t" || (statement.name == "last" && part.parent == nullptr)) {
    e.fail("duplicate-name",
           fmt::format("`{}` is a field of every run, so a member cannot have that name", statement.name),
           "rename it");
  }
  Member member{role, name_of(statement, part.members), line};
  Member* earlier = find_in(part.members, member.name);
  if (earlier == nullptr) {
    part.members.push_back(std::move(member));
  } else if (earlier->line.sight != line.sight) {
    member.equation = earlier->equation;
    *earlier = std::move(member);
  } else {
    e.fail(
        "duplicate-name",
        fmt::format("`{}` is already defined on line {}", statement.name, earlier->line.statement->span.line),
        earlier->role == Role::State
            ? fmt::format("a state moves by an equation, as in `{}' = ...`, or in a block", statement.name)
            : "a name is bound once; add to an input with `+=`");
  }
}

Member& state_named(Elaborator& e, Part& part, const std::string& name, const Span& span) {
  Member* member = find_in(part.members, name);
  if (member != nullptr && member->role == Role::State) return *member;
  const Elaborator::At at(e, span);
  e.fail("unknown-name", fmt::format("`{}` is not a state of {}", name, part.title()),
         fmt::format("declare it with its first value, as in `state {} = 0`", name));
}

void add_equation(Elaborator& e, Part& part, Line line) {
  Member& state = state_named(e, part, line.statement->name, line.statement->name_span);
  if (state.equation.statement != nullptr && state.equation.sight == line.sight) {
    e.fail("duplicate-name",
           fmt::format("`{}` already has an equation on line {}", state.name,
                       state.equation.statement->span.line),
           "keep one");
  }
  const std::optional<ast::Type>& type = state.line.statement->as<ast::Definition>()->type;
  if (type && type->fields.empty() && elaborate::element_type(*type).kind != elaborate::Kind::Real)
    e.fail("type-mismatch",
           fmt::format("`{}` has an equation, so it cannot be `{}`", state.name, type->span.text()),
           "make it `real`, or give it a unit");
  state.equation = line;
}

void add_clause(Elaborator& e, Part& part, Line line) {
  const ClauseKind kind = line.clause().kind;
  for (const Line& earlier : part.lines) {
    const auto* other = earlier.statement->as<ast::Clause>();
    if (other == nullptr || earlier.sight != line.sight || kind > ClauseKind::Delay) continue;
    if (other->kind == kind || (is_spike(other->kind) && is_spike(kind)))
      e.fail("duplicate-name", fmt::format("line {} already says this", earlier.statement->span.line),
             "keep one");
  }
  for (const ast::Named& held : line.clause().held) state_named(e, part, held.name, held.span).is_held = true;
}

}  // namespace

void Part::declare(Elaborator& e, const ast::Statements& statements, Sight sight) {
  for (const ast::Statement& each : statements) {
    const Elaborator::At at(e, each.span);
    if (const auto home = other_home(each, kind))
      e.fail("misplaced", "this statement cannot stand here", fmt::format("it belongs in {}", *home));
    if (const std::optional<Role> role = role_of(each)) add_member(e, *this, {&each, sight}, *role);
  }
  for (const ast::Statement& each : statements) {
    const Elaborator::At at(e, each.span);
    if (each.as<ast::Equation>() != nullptr) {
      add_equation(e, *this, {&each, sight});
    } else if (!role_of(each)) {
      if (each.as<ast::Clause>() != nullptr) add_clause(e, *this, {&each, sight});
      lines.push_back({&each, sight});
    }
  }
}

void Part::declare(Elaborator& e, Origin origin) {
  const Line line{nullptr, static_cast<Sight>(static_cast<std::size_t>(Sight::Own) + origins.size())};
  const ast::Declaration& syntax = origins.emplace_back(std::move(origin)).syntax();
  declare(e, syntax.members, line.sight);
  const std::vector<ast::Parameter>& written = syntax.parameters;
  for (const ast::Parameter& each : written) parameters.push_back({Role::Parameter, each.name, line, &each});
  for (const ast::Parameter& each : written) {
    if (!each.type) continue;
    for (const ast::ExprPtr& size : each.type->sizes) {
      const auto* name = size->as<ast::Name>();
      if (name != nullptr && !knows(name->name, line.sight))
        parameters.push_back({Role::Size, name->name, line, &each});
    }
  }
}

Member* Part::find(std::string_view name) {
  Member* member = find_in(members, name);
  return member != nullptr ? member : find_in(parameters, name);
}

Member* Part::find_field(std::string_view name) {
  Member* member = find_in(members, name);
  if (member == nullptr) member = find_in(implied, name);
  return member != nullptr ? member : find_in(parameters, name);
}

std::vector<Member*> Part::fields() {
  std::vector<Member*> all;
  for (std::deque<Member>* some : {&members, &implied, &parameters}) {
    for (Member& member : *some) {
      if (find_field(member.name) == &member) all.push_back(&member);
    }
  }
  return all;
}

std::vector<Line> Part::clauses(ClauseKind wanted) const {
  std::vector<Line> found;
  std::ranges::copy_if(lines, std::back_inserter(found), [&](const Line& line) {
    return line.statement->as<ast::Clause>() != nullptr && line.clause().kind == wanted;
  });
  return found;
}

std::optional<Line> Part::clause(ClauseKind wanted) const {
  const std::vector<Line> all = clauses(wanted);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::optional<Line> Part::spike_line() const {
  for (const ClauseKind each : {ClauseKind::SpikeWhen, ClauseKind::SpikeAtRate, ClauseKind::SpikeCount}) {
    if (std::optional<Line> line = clause(each)) return line;
  }
  return std::nullopt;
}

const Origin& Part::origin_of(Sight sight) const {
  if (sight < Sight::Own || origins.empty()) return parent->origins[0];
  return origins[static_cast<std::size_t>(sight) - static_cast<std::size_t>(Sight::Own)];
}

bool Part::knows(const std::string& name, Sight sight) {
  const Scope& scope = scope_of(sight);
  return find(name) != nullptr || scope.find(name) || elaborate::Library::find_own(*scope.file, name);
}

ast::Names Part::reach(ast::Names names) {
  for (std::size_t before = 0; before != names.size();) {
    before = names.size();
    for (const Member& member : members) {
      if ((member.role == Role::Definition || member.role == Role::Function) && names.contains(member.name))
        names.merge(ast::free_names(*member.line.statement));
    }
  }
  return names;
}

std::string hidden_name(std::string_view purpose, const Span& span) {
  return fmt::format("%{} {}:{}", purpose, span.line, span.column);
}

std::string Part::title() const {
  if (path.find('%') != std::string::npos)
    return fmt::format("the connection on line {}", statement->span.line);
  return fmt::format("`{}`", path.empty() ? origins[0].declaration->name : path.substr(0, path.size() - 1));
}

std::string_view Part::element_noun() const {
  if (kind == Kind::Circuit) return "element";
  return kind == Kind::Group ? "neuron" : "synapse";
}

}  // namespace bnm::dynamics
