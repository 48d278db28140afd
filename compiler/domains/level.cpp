#include "compiler/domains/level.h"

#include <fmt/ranges.h>

#include "compiler/elaborate/axes.h"

namespace bnm::domains {

using elaborate::Field;

bool is_random(const ast::Statement& member) {
  const auto* definition = member.as<ast::Definition>();
  return definition != nullptr && definition->kind == ast::Definition::Kind::Draw;
}

void require_random(Elaborator& e, const ast::Statement& model, const std::string& name) {
  const ast::Declaration& syntax = *model.as<ast::Declaration>();
  std::vector<std::string> random;
  for (const ast::Statement& member : syntax.members) {
    if (is_random(member)) random.push_back(member.name);
  }
  if (std::ranges::count(random, name) > 0) return;
  e.fail("unknown-field", fmt::format("`{}` has no random variable `{}`", model.name, name),
         std::ranges::count(declared_names(syntax), name) > 0
             ? "only a name defined with `~` can be observed; give it some noise"
             : suggest(name, random, "it has " + quoted_list(random)));
}

Value at_positions(Elaborator& e, Value value, std::span<ir::Value* const> positions) {
  for (ir::Value* position : positions) value = element_at(e, value, position);
  return value;
}

std::vector<std::string> Level::path_to(const std::string& name) const {
  std::vector<std::string> whole = path;
  whole.push_back(name);
  return whole;
}

std::string Level::qualified(const std::string& name) const {
  return fmt::format("{}", fmt::join(path_to(name), "."));
}

Scope Level::scope_at(Elaborator& e, const ir::Values& positions) const {
  Scope scope = as_model(instance_at(positions))->scope;
  for (const Field& size : sizes.fields) scope = scope.with(size.name, size.value);
  for (const Field& field : values.fields) {
    scope = scope.with(field.name, at_positions(e, field.value, positions), mutables.contains(field.name));
  }
  return scope;
}

Value Level::for_each(Elaborator& e, const std::function<Value(const Scope&)>& compute) const {
  if (axes.empty()) return compute(scope_at(e, {}));
  return tabulate(e, axes, [&e, level = *this, compute](const ir::Values& positions) {
    return compute(level.scope_at(e, positions));
  });
}

Ancestry::Ancestry(const ast::Declaration& syntax, ast::Names outer, bool is_used)
    : outer_(std::move(outer)), is_used_(is_used) {
  std::map<std::string, ast::Names> functions;
  for (const ast::Statement& member : syntax.members) {
    reads_[&member] = ast::free_names(member);
    if (member.as<ast::Function>() != nullptr) functions[member.name] = reads_[&member];
  }
  for (auto& [member, names] : reads_) {
    for (std::size_t before = 0; before != names.size();) {
      before = names.size();
      for (const auto& [function, inner] : functions) {
        if (names.contains(function)) names.insert(inner.begin(), inner.end());
      }
    }
  }
}

ast::Names Ancestry::parents_of(const ast::Statement& statement) const {
  ast::Names found = outer_;
  for (const std::string& name : reads_.at(&statement)) {
    if (const auto known = sources.find(name); known != sources.end())
      found.insert(known->second.begin(), known->second.end());
  }
  return found;
}

bool Ancestry::is_read(const ast::Statement& statement) const {
  return is_used_ || std::any_of(reads_.find(&statement), reads_.end(),
                                 [&](const auto& later) { return later.second.contains(statement.name); });
}

}  // namespace bnm::domains
