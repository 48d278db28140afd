// A model part-way through a run.
#pragma once

#include "compiler/domains/model.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {

bool is_random(const ast::Statement& member);
// Throws a CompileError unless the model has a random variable of this name.
void require_random(Elaborator& e, const ast::Statement& model, const std::string& name);

Value at_positions(Elaborator& e, Value value, std::span<ir::Value* const> positions);

// One model, or an array of them that is run one statement at a time, so that each site is one lifted
// distribution. Every value starts with the array's axes.
struct Level {
  const ast::Declaration* syntax;
  ir::Values axes;
  std::function<Value(const ir::Values&)> instance_at;
  std::vector<std::string> path;  // ["subject"] within `subject ~ Person()`.
  Record observed;
  Record values;
  Record sizes;  // Those that the types of observed variables bind.
  ast::Names mutables;

  [[nodiscard]] std::vector<std::string> path_to(const std::string& name) const;
  [[nodiscard]] std::string qualified(const std::string& name) const;
  [[nodiscard]] Scope scope_at(Elaborator& e, const ir::Values& positions) const;
  // `compute` on each model of the array. It keeps what it needs, since a list is made where it is used.
  [[nodiscard]] Value for_each(Elaborator& e, const std::function<Value(const Scope&)>& compute) const;
};

// Which sites each name of a model depends on, as far as the run has come.
class Ancestry {
 public:
  // `outer` are the sites that the model's arguments depend on, and `is_used` says whether an outer model
  // reads it.
  Ancestry(const ast::Declaration& syntax, ast::Names outer, bool is_used);

  [[nodiscard]] ast::Names parents_of(const ast::Statement& statement) const;
  [[nodiscard]] bool is_read(const ast::Statement& statement) const;

  std::map<std::string, ast::Names> sources;

 private:
  std::map<const ast::Statement*, ast::Names> reads_;  // Also through the model's functions.
  ast::Names outer_;
  bool is_used_;
};

}  // namespace bnm::domains
