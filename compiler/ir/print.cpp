#include "compiler/ir/print.h"

#include <fmt/format.h>

#include <cmath>

namespace bnm::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Module& module) : numbers_(module.values.size(), -1) {}

  void block(const Block& printed, int indent) {
    for (const Op* op : printed.ops) {
      if (op->code != Code::Constant) operation(*op, indent);
    }
    if (printed.yields.empty()) return;
    text.append(indent, ' ');
    text += "yield " + list(printed.yields, false) + '\n';
  }

  std::string text;

 private:
  std::string name(const Value* value) {
    if (const auto truth = constant_bool(value)) return *truth ? "true" : "false";
    if (const auto integer = constant_int(value)) return fmt::format("{}", *integer);
    if (const auto real = constant_real(value)) {
      return std::isnan(*real) ? fmt::format("nan:{:x}", static_cast<std::uint64_t>(value->op->bits))
                               : fmt::format("{:#}", *real);
    }
    int& number = numbers_[value->id];
    if (number < 0) number = next_++;
    return fmt::format("%{}", number);
  }

  std::string list(const Values& values, bool typed) {
    constexpr std::array kTypes{"bool", "int", "real"};
    std::string joined;
    for (const Value* value : values) {
      if (!joined.empty()) joined += ", ";
      joined += name(value);
      if (!typed) continue;
      joined += fmt::format(": {}", kTypes[static_cast<std::size_t>(value->scalar)]);
      if (value->rank() > 0) joined += '[' + list(value->shape, false) + ']';
    }
    return joined;
  }

  static std::string attributes(const Op& op) {
    const LoopForm& form = op.loop;
    switch (op.code) {
      case Code::Loop:
        return fmt::format("<carries {}, collects {}, appends {}, lanes {}{}{}{}>", form.carries,
                           form.collects, form.appends, form.lanes, form.threads ? ", threads" : "",
                           form.conditional ? ", conditional" : "", form.is_sweep ? ", sweep" : "");
      case Code::Check:
        return op.is_warning() ? "<warning>" : "";
      case Code::Input:
        return fmt::format("<{}{}>", op.bits, op.result()->range.low == 0 ? ", size" : "");
      case Code::Output:
        return fmt::format("<{}>", op.bits);
      case Code::Extern:
        return fmt::format("<{}{}>", op.name, op.is_in_place() ? ", in place" : "");
      default:
        return "";
    }
  }

  void operation(const Op& op, int indent) {
    text.append(indent, ' ');
    if (!op.results.empty()) text += list(op.results, true) + " = ";
    text += fmt::format("{}{} {}", describe(op.code).name, attributes(op), list(op.operands, false));
    if (!is_scalar(op.code) && op.code != Code::Index) text += fmt::format(" @{}", op.site);
    for (const Block* inner : op.blocks) {
      text += inner->parameters.empty() ? " {\n" : " { " + list(inner->parameters, true) + " =>\n";
      block(*inner, indent + 2);
      text.append(indent, ' ');
      text += '}';
    }
    text += '\n';
  }

  std::vector<int> numbers_;
  int next_ = 0;
};

}  // namespace

std::string print(const Module& module) {
  Printer printer(module);
  printer.block(*module.main, 0);
  return std::move(printer.text);
}

}  // namespace bnm::ir
