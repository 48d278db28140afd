#include "compiler/syntax/walk.h"

#include <algorithm>

#include "compiler/support/overloaded.h"

namespace bnm::ast {
namespace {

class FreeNames {
 public:
  Names found;
  Names arrays;
  bool skips_callees = false;
  Mentions* mentions = nullptr;  // Filled in place of `found`.

  void visit(const ExprPtr& expr) {
    if (expr) visit(*expr);
  }

  void visit(const Expr& expr) {
    const std::size_t outer = bound_.size();
    std::visit(Overloaded{
                   [](const Number&) {},
                   [](const Text&) {},
                   [](const Truth&) {},
                   [&](const Name& node) {
                     if (mentions != nullptr) {
                       mentions->uses.push_back({&expr, &expr == callee_});
                     } else if (std::ranges::find(bound_, node.name) == bound_.end()) {
                       found.insert(node.name);
                     }
                   },
                   [&](const Unary& node) { visit(node.operand); },
                   [&](const Binary& node) {
                     if (node.op == Operator::Product) {
                       note_array(*node.left);
                       note_array(*node.right);
                     }
                     all(node.left, node.right);
                   },
                   [&](const Array& node) { visit(node.elements); },
                   [&](const Comprehension& node) { all(node.binders, node.element, node.filter); },
                   [&](const Record& node) { visit(node.fields); },
                   [&](const Call& node) {
                     callee_ = node.arguments.empty() ? nullptr : node.callee.get();
                     if (!skips_callees || node.callee->as<Name>() == nullptr) visit(node.callee);
                     note_arrays(node);
                     visit(node.arguments);
                   },
                   [&](const Index& node) {
                     note_array(*node.target);
                     all(node.target, node.subscripts);
                   },
                   [&](const Member& node) { visit(node.target); },
                   [&](const If& node) { all(node.condition, node.then, node.otherwise); },
                   [&](const Block& node) { in_order(node.statements); },
                   [&](const Function& node) { all(node.parameters, node.body); },
                   [&](const Given& node) { all(node.model, node.observations); },
                   [&](const Sweep& node) {
                     visit(node.binders);
                     in_order(node.body);
                   },
               },
               expr.node);
    bound_.resize(outer);
  }

  void visit(const Statement& statement) {
    const std::size_t outer = bound_.size();
    std::visit(Overloaded{
                   [&](const Definition& node) {
                     if (node.type) note_sizes(*node.type);
                     if (node.type) visit(node.type->sizes);
                     all(node.binders, node.value);
                   },
                   [&](const Assignment& node) { all(node.target, node.value); },
                   [&](const Function& node) { all(node.parameters, node.body); },
                   [&](const Declaration& node) {
                     note_bound(node.subject);
                     visit(node.parameters);
                     in_order(node.members);
                   },
                   [](const Import&) {},
                   [&](const Phase& node) { in_order(node.body); },
                   [&](const Factor& node) { visit(node.value); },
                   [&](const Equation& node) { visit(node.slope); },
                   [&](const Input& node) { visit(node.type.sizes); },
                   [&](const Group& node) {
                     if (node.members) visit(*node.members);
                     visit(node.value);
                   },
                   [&](const Connect& node) {
                     note_bound(node.source.index);
                     note_bound(node.target.index);
                     all(node.source.neurons, node.target.neurons, node.rule);
                     if (mentions != nullptr && !node.synapses.empty())
                       return visit(node.synapses);  // They bind more.
                     all(node.filter, node.synapses);
                     in_order(node.body);
                   },
                   [&](const Clause& node) {
                     visit(node.value);
                     in_order(node.body);
                   },
                   [&](const Start& node) { all(node.target, node.value); },
                   [&](const Experiment& node) { in_order(node.body); },
                   [&](const Support& node) { visit(node.space); },
                   [&](const Stimulus& node) { visit(node.space); },
                   [&](const Expect& node) { all(node.claim, node.tolerance); },
                   [&](const For& node) {
                     visit(node.binders);
                     in_order(node.body);
                   },
                   [&](const While& node) {
                     visit(node.condition);
                     in_order(node.body);
                   },
                   [&](const Jump& node) { visit(node.value); },
                   [&](const Evaluate& node) { visit(node.value); },
               },
               statement.node);
    bound_.resize(outer);
  }

 private:
  void bind(const std::string& name) {
    bound_.push_back(name);
    note_bound(name);
  }
  void note_bound(const std::string& name) const {
    if (mentions != nullptr) mentions->bound.insert(name);
  }
  // A name that stands alone as a size may be bound by it.
  void note_sizes(const Type& type) const {
    for (const ExprPtr& size : type.sizes) {
      if (const auto* name = size->as<Name>()) note_bound(name->name);
    }
    for (const Type::Field& field : type.fields) note_sizes(field.type);
  }
  void note_array(const Expr& expr) {
    if (const auto* name = expr.as<Name>()) arrays.insert(name->name);
  }
  void note_arrays(const Call& call) {
    static const Names kOfWholeArrays{"len", "shape", "ndim", "size", "sum", "mean", "norm",
                                      "dot", "any",   "all",  "min",  "max", "sort", "interp"};
    const auto* callee = call.callee->as<Name>();
    if (callee == nullptr || !kOfWholeArrays.contains(callee->name)) return;
    const bool is_elementwise = (callee->name == "min" || callee->name == "max") && call.arguments.size() > 1;
    for (std::size_t k = callee->name == "interp" ? 1 : 0; k < call.arguments.size() && !is_elementwise; ++k)
      note_array(*call.arguments[k].value);
  }
  void visit(const Named& named) { visit(named.value); }
  void visit(const Subscript& subscript) { all(subscript.first, subscript.last); }
  void visit(const Binder& binder) {
    visit(binder.values);
    bind(binder.name);
  }
  void visit(const Parameter& parameter) {
    if (parameter.type) note_sizes(*parameter.type);
    visit(parameter.fallback);
    bind(parameter.name);
  }
  template <class Item>
  void visit(const std::vector<Item>& items) {
    for (const Item& item : items) visit(item);
  }
  void all(const auto&... parts) { (visit(parts), ...); }
  void in_order(const Statements& statements) {
    for (const Statement& statement : statements) {
      visit(statement);
      bind(statement.name);
    }
  }

  std::vector<std::string_view> bound_;
  const Expr* callee_ = nullptr;
};

}  // namespace

Names free_names(const Expr& expr, Callees callees) {
  FreeNames names;
  names.skips_callees = callees == Callees::LeftOut;
  names.visit(expr);
  return std::move(names.found);
}

Names free_names(const Statement& statement, Callees callees) {
  FreeNames names;
  names.skips_callees = callees == Callees::LeftOut;
  names.visit(statement);
  return std::move(names.found);
}

Names array_names(const Statement& statement) {
  FreeNames names;
  names.visit(statement);
  return std::move(names.arrays);
}

Mentions mentions(const Statement& statement) {
  Mentions found;
  FreeNames names;
  names.mentions = &found;
  names.visit(statement);
  return found;
}

bool uses_itself(const Statement& statement) {
  const Definition& definition = *statement.as<Definition>();
  return !definition.binders.empty() && free_names(*definition.value).contains(statement.name);
}

void add_effects(const Expr& expr, Effects& effects) {
  if (const auto* block = expr.as<Block>()) add_effects(block->statements, effects);
  if (const auto* choice = expr.as<If>()) {
    add_effects(*choice->then, effects);
    if (choice->otherwise) add_effects(*choice->otherwise, effects);
  }
}

void add_effects(const Statements& statements, Effects& effects) {
  for (const Statement& statement : statements) add_effects(statement, effects);
}

void add_effects(const Statement& statement, Effects& effects) {
  const auto add_loop = [&](const Statements& body) {
    Effects inner;
    add_effects(body, inner);
    effects.assigned.merge(inner.assigned);
    effects.returns |= inner.returns;
  };
  if (!statement.name.empty()) effects.assigned.insert(statement.name);
  if (statement.as<Factor>() != nullptr) effects.assigned.emplace(kFactors);
  if (const auto* loop = statement.as<For>()) add_loop(loop->body);
  if (const auto* loop = statement.as<While>()) add_loop(loop->body);
  if (const auto* evaluate = statement.as<Evaluate>()) add_effects(*evaluate->value, effects);
  if (const auto* jump = statement.as<Jump>()) {
    effects.breaks |= jump->kind == Jump::Kind::Break;
    effects.returns |= jump->kind == Jump::Kind::Return;
  }
}

}  // namespace bnm::ast
