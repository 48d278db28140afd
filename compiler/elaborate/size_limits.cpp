#include "compiler/elaborate/size_limits.h"

#include "compiler/support/limits.h"

namespace bnm::elaborate {
namespace {

// A record holds copies of its fields, so each level of nesting can double its size.
int count_fields(const Elaborator& e, const Record& record, int depth = 1) {
  int count = static_cast<int>(record.fields.size());
  for (const Field& field : record.fields) {
    if (const Record* inner = field.value.record()) count += count_fields(e, *inner, depth + 1);
  }
  if (count > limits::kFields || depth > limits::kNesting) {
    e.fail("limit",
           fmt::format("a record has at most {} fields in all, and nests at most {} deep", limits::kFields,
                       limits::kNesting),
           "use an array");
  }
  return count;
}

}  // namespace

void require_within_limits(const Elaborator& e) {
  constexpr std::string_view kExpanded = "every call is expanded in place; turn repeated calls into a loop";
  if (e.depth > limits::kDepth) {
    e.fail("limit",
           fmt::format("expressions, with the calls and definitions in them, nest more than {} deep here",
                       limits::kDepth),
           "use a loop, or an array defined by its elements");
  }
  if (e.ir.block()->depth > limits::kBlocks) {
    e.fail("limit", fmt::format("loops and branches nest more than {} deep here", limits::kBlocks),
           "all that follows an early `return` or `break` is a branch; use a loop over a table of the cases");
  }
  if (e.steps > limits::kSteps) {
    e.fail("limit", fmt::format("this program expands to more than {} expressions", limits::kSteps),
           std::string(kExpanded));
  }
  if (std::ssize(e.program.module.ops) > limits::kOperations) {
    e.fail("limit", fmt::format("this program expands to more than {} operations", limits::kOperations),
           std::string(kExpanded));
  }
}

void require_within_limits(const Elaborator& e, const Record& record) { count_fields(e, record); }

void require_within_limits(const Elaborator& e, const Tensor& array) {
  if (array.rank() > limits::kAxes)
    e.fail("limit", fmt::format("an array has at most {} axes", limits::kAxes), "join some with `reshape`");
  if (!array.dimension.power(1))
    e.fail("limit", "the unit of this has too high a power", "`strip` drops a unit");
}

}  // namespace bnm::elaborate
