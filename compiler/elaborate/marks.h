// What a figure is made of. docs/figures.md lists the fields of a layer.
#pragma once

#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

// The content of one panel. Each layer is a record of tensors, and their dimensions agree along each axis.
class Mark : public Object {
 public:
  Mark(const Elaborator& e, std::vector<Record> drawn) : Object(e), layers(std::move(drawn)) {}
  [[nodiscard]] std::string kind() const override { return "mark"; }

  std::vector<Record> layers;
};

// "x", "y" or "z" if a field of this name holds positions along that axis.
std::string_view axis_of_field(std::string_view name);

// Whether this is a mark, or a list of them at any depth.
bool has_marks(const Value& value);

// A mark or a list as it is, and a histogram, a posterior or the like as the stdlib draws it.
// The source at `written` names its axis.
Value as_marks(Elaborator& e, const Value& value, Span written = {});
const Mark& as_mark(Elaborator& e, const Value& marks);

// `left + right`, where either has marks. A single mark is added to each panel of a list.
Value overlay(Elaborator& e, const Operand& left, const Operand& right);

// The value of a `plot` line. If no figure is to be drawn, marks are made in a block that never runs.
Value evaluate_plot(Elaborator& e, const Thunk& evaluate);

void add_mark_primitives(Primitives& table);

}  // namespace bnm::elaborate
