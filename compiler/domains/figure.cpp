#include "compiler/domains/figure.h"

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/marks.h"
#include "runtime/figures/figure.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

class Panels {
 public:
  Panels(Elaborator& e, Channel& channel) : e_(e), channel_(channel) {}

  ir::Values add_all(const Value& marks) {
    if (shape_of(marks).empty()) {
      add(marks, {});
    } else if (const std::optional<std::int64_t> count = ir::constant_int(shape_of(marks)[0])) {
      for (int k = 0; k < *count; ++k) add_row(element(marks, k), k);
    } else {
      add_repeated(marks);
    }
    return values_;
  }

 private:
  Value element(const Value& list, int k) { return as_marks(e_, element_at(e_, list, e_.ir.integer(k))); }

  void add_row(const Value& marks, int row) {
    if (shape_of(marks).empty()) return add(marks, {.row = row});
    channel_.is_grid = true;
    const std::int64_t count =
        as_constant_int(e_, plain(shape_of(marks)[0]), "the length of a row of panels");
    for (int k = 0; k < count; ++k) add(element(marks, k), {.row = row, .column = k});
  }

  void add(const Value& mark, Channel::Layer place) {
    if (++count_ > figures::kMostPanels) {
      e_.fail("limit", fmt::format("a figure has at most {} panels", figures::kMostPanels),
              "draw a matrix as lines or a heat map, or `overlay` the marks");
    }
    for (const Record& layer : as_mark(e_, mark).layers) {
      place.fields = layer.fields.size();
      channel_.layers.push_back(place);
      for (const auto& [name, value] : layer.fields) {
        const elaborate::Tensor& x = *value.tensor();
        const Unit unit = x.unit ? *x.unit : Unit{x.dimension.symbol(), x.dimension};
        channel_.columns.push_back({{name}, x.kind, x.rank(), unit, x.unit_is_declared});
        values_.push_back(x.data);
      }
    }
  }

  // One loop makes all the panels, as their number is not known yet.
  void add_repeated(const Value& marks) {
    channel_.is_repeated = true;
    ir::Block* body = e_.ir.open_body(shape_of(marks)[0], {});
    ir::LoopYields yields;
    {
      const ir::Builder::Inside inside(e_.ir, body);
      add(as_marks(e_, element_at(e_, marks, body->parameters[0])), {});
      for (ir::Value* value : values_) {
        yields.collects.push_back(e_.ir.pack(ir::Scalar::Int, value->shape));
        yields.appends.push_back(value->rank() == 0
                                     ? e_.ir.pack(value->scalar, {value})
                                     : e_.ir.reshape(value, {element_count(e_, value->shape)}));
      }
    }
    values_ = e_.ir.loop(body, {}, yields);
    values_.resize(2 * channel_.columns.size());
  }

  Elaborator& e_;
  Channel& channel_;
  ir::Values values_;
  int count_ = 0;
};

}  // namespace

ir::Values lay_out_plot(Elaborator& e, const Value& value, Span written, Channel& channel) {
  const auto lay_out = [&] { return Panels(e, channel).add_all(as_marks(e, value, written)); };
  if (e.settings.draws_figures) return lay_out();
  const ir::Builder::Inside never(e.ir, e.ir.open(ir::Block::Role::Branch));
  lay_out();
  return {};
}

}  // namespace bnm::domains
