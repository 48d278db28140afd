#include "compiler/dynamics/linearity.h"

#include <algorithm>

namespace bnm::dynamics {
namespace {

using enum Order;
using ir::Code;

Form sum(const Form& a, const Form& b) {
  if (a.order != b.order) return a.order > b.order ? a : b;
  return a == b ? a : Form{a.order, false};
}

Form nonlinear(const Form& form) { return form.order < Linear ? form : Form{Other}; }
Form mixed(const Form& form) { return form.order == Linear ? Form{Linear, false} : form; }

// `value`, scaled or chosen by `factor`.
Form steered(const Form& value, const Form& factor) {
  return factor.order == Constant ? value : nonlinear(sum(value, factor));
}

Form product(const Form& a, const Form& b) { return a.order == Constant ? b : steered(a, b); }

}  // namespace

Linearity::Linearity(const ir::Block& function, const ir::Value* source, const ir::Values& varying)
    : source_(source) {
  for (const ir::Value* value : varying) forms_[value] = {Varying};
  forms_[source] = {Linear};
  visit(function);
}

Form Linearity::of(const ir::Value* value) const {
  const auto found = forms_.find(value);
  return found != forms_.end() ? found->second : Form{};
}

void Linearity::visit(const ir::Block& block) {
  for (const ir::Op* op : block.ops) {
    if (op->code == Code::Loop) {
      visit_loop(*op);
    } else if (op->code == Code::If) {
      for (const ir::Block* arm : op->blocks) visit(*arm);
      for (std::size_t k = 0; k < op->results.size(); ++k)
        forms_[op->results[k]] =
            steered(sum(of(op->blocks[0]->yields[k]), of(op->blocks[1]->yields[k])), of(op->operands[0]));
    } else if (!op->results.empty() && op->result() != source_) {
      forms_[op->result()] = of_result(*op);
    }
  }
}

void Linearity::visit_loop(const ir::Op& loop) {
  const ir::Block& body = *loop.blocks[0];
  const int carries = loop.loop.carries;
  for (int k = 0; k < carries; ++k) forms_[body.parameters[k + 1]] = mixed(of(loop.operands[k + 1]));
  for (bool grew = true; grew;) {
    visit(body);
    grew = false;
    for (int k = 0; k < carries; ++k) {
      const Form joined = mixed(sum(of(body.parameters[k + 1]), of(body.yields[k])));
      grew |= joined.order != of(body.parameters[k + 1]).order;
      forms_[body.parameters[k + 1]] = joined;
    }
  }
  const Form length = sum(of(loop.operands[0]), loop.loop.conditional ? of(body.parameters[1]) : Form{});
  const int yields = static_cast<int>(body.yields.size());
  for (int k = 0; k < std::ssize(loop.results); ++k) {
    Form form =
        k < carries ? of(body.parameters[k + 1]) : of(body.yields[k < yields ? k : k - loop.loop.appends]);
    const bool is_row = k >= carries && k < carries + loop.loop.collects;
    if (is_row && !form.path.empty() && form.path.back() == body.parameters[0]) {
      form.path.pop_back();
    } else {
      form = mixed(form);
    }
    forms_[loop.results[k]] = steered(form, length);
  }
}

Form Linearity::of_result(const ir::Op& op) const {
  const auto operand = [&](std::size_t k) { return of(op.operands[k]); };
  const auto sum_from = [&](std::size_t first) {
    Form all;
    for (std::size_t k = first; k < op.operands.size(); ++k) all = sum(all, operand(k));
    return all;
  };
  switch (op.code) {
    case Code::Add:
    case Code::Subtract:
    case Code::Negate:
    case Code::Copy:
      return sum_from(0);
    case Code::Multiply:
      return product(operand(0), operand(1));
    case Code::Fma:
      return sum(product(operand(0), operand(1)), operand(2));
    case Code::Divide:
      return steered(operand(0), operand(1));
    case Code::Product:
      return mixed(product(operand(0), operand(1)));
    case Code::Select:
      return steered(sum_from(1), operand(0));
    case Code::Pack:
      return mixed(sum_from(0));
    case Code::Update:
      return steered(mixed(sum(operand(0), operand(1))), sum_from(2));
    case Code::Reshape:
      return op.result()->rank() == 1 && op.operands[0]->rank() == 1 ? operand(0) : mixed(operand(0));
    case Code::Derivative:
      return op.blocks.empty() ? nonlinear(operand(0)) : operand(0);
    case Code::Index: {
      Form element = steered(operand(0), operand(1));
      if (element.order == Linear && element.is_aligned) element.path.push_back(op.operands[1]);
      return element;
    }
    default:
      return nonlinear(sum_from(0));
  }
}

}  // namespace bnm::dynamics
