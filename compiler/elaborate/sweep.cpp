#include "compiler/elaborate/sweep.h"

#include <algorithm>

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/comprehensions.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/draw_tags.h"
#include "compiler/elaborate/globals.h"
#include "compiler/elaborate/lists.h"
#include "compiler/elaborate/statements.h"
#include "compiler/ir/dependence.h"

namespace bnm::elaborate {
namespace {

// Sorts the names of one turn by how they leave the loop, and puts them together again outside it.
class Harvest {
 public:
  Harvest(Elaborator& e, ir::Block* body, Element turn) : e_(e), body_(body), turn_(std::move(turn)) {}

  Value run(const Value& row) {
    const Value stacked = keep_stacked(row, {});
    const ir::Values rows =
        rectangular_rows(e_, body_, stacked, [&](ir::Value* k) { return same_fields(stacked, turn_(k)); });
    const ir::Values results =
        e_.ir.loop(body_, {}, {.collects = rows, .appends = appends_}, {.is_sweep = true});
    joined_ = std::span(results).subspan(rows.size());
    return assemble(row, with_leaves(stacked, results, 1), {});
  }

 private:
  using Path = std::vector<std::string>;

  // One turn's share of an array that is joined end to end.
  struct Part {
    Tensor array;        // With the tags that have an entry for each element.
    Record shared_tags;  // Those that hold for every turn.
    std::size_t first_append;
  };

  [[nodiscard]] bool varies(std::span<ir::Value* const> sizes) const {
    return ir::flows_into(body_->parameters[0], sizes);
  }

  [[nodiscard]] bool stacks(const Value& value) const {
    return is_data(value, e_.ir.block()) &&
           std::ranges::none_of(leaves(value), [&](const ir::Value* leaf) { return varies(leaf->shape); });
  }

  // The array as it is joined to those of the other turns, if only its length varies.
  [[nodiscard]] std::optional<Part> as_part(const Tensor& array) const {
    if (array.rank() == 0) return std::nullopt;
    Tensor part = with_trial(array);
    Record shared = part.tags[0];
    std::erase_if(shared.fields, [&](const Field& tag) {
      return is_per_element(tag, 0) || !in_sight(e_, leaves(tag.value));
    });
    std::erase_if(part.tags[0].fields, [](const Field& tag) { return !is_per_element(tag, 0); });
    const bool joins = std::ranges::all_of(leaves(part), [&](const ir::Value* leaf) {
      return std::ranges::none_of(std::span(leaf->shape).subspan(1),
                                  [&](const ir::Value* size) { return size->block == body_; });
    });
    return joins ? std::optional(Part{part, shared, appends_.size()}) : std::nullopt;
  }

  // `trials` counts the turns that add no element too. The trials of an inner sweep become subtrials.
  [[nodiscard]] Tensor with_trial(Tensor array) const {
    const ir::Builder::Inside inside(e_.ir, body_);
    array.tags.resize(std::max<std::size_t>(1, array.tags.size()));
    if (array.tags[0].find("trial") != nullptr) array = *call_standard(e_, "_as_subtrials", {array}).tensor();
    array.tags[0].set("trial",
                      plain(e_.ir.fill(body_->parameters[0], std::span(array.data->shape).first(1))));
    array.tags[0].set("trials", plain(body_->count));
    return array;
  }

  static Path extended(Path path, const std::string& name) {
    path.push_back(name);
    return path;
  }

  // Gives `none` for what does not stack, and notes the arrays to join.
  Value keep_stacked(const Value& value, const Path& path) {
    if (const Record* record = value.record()) {
      Record kept;
      for (const Field& field : record->fields)
        kept.set(field.name, keep_stacked(field.value, extended(path, field.name)));
      return kept;
    }
    if (stacks(value)) return value;
    if (const std::optional<Part> part =
            value.tensor() != nullptr ? as_part(*value.tensor()) : std::nullopt) {
      parts_.emplace(path, *part);
      for (ir::Value* leaf : leaves(part->array)) appends_.push_back(leaf);
    }
    return {};
  }

  static Value same_fields(const Value& like, const Value& value) {
    if (like.record() == nullptr) return like.is_none() ? like : value;
    Record kept;
    for (const Field& field : like.record()->fields)
      kept.set(field.name, same_fields(field.value, *value.record()->find(field.name)));
    return kept;
  }

  Value assemble(const Value& row, const Value& stacked, const Path& path) {
    if (const Record* record = row.record()) {
      Record whole;
      for (const Field& field : record->fields) {
        whole.set(field.name,
                  assemble(field.value, *stacked.record()->find(field.name), extended(path, field.name)));
      }
      return whole;
    }
    if (!stacked.is_none()) return stacked;
    if (const auto found = parts_.find(path); found != parts_.end()) {
      Tensor joined = *with_leaves(found->second.array, joined_.subspan(found->second.first_append)).tensor();
      for (const Field& tag : found->second.shared_tags.fields) joined.tags[0].set(tag.name, tag.value);
      return joined;
    }
    const Element again = keyed_by_position(e_, [&e = e_, turn = turn_, path](ir::Value* k) {
      Value value = turn(k);
      for (const std::string& name : path) value = field_of(e, value, name);
      return value;
    });
    return make_list(e_, body_->count, again, row);
  }

  Elaborator& e_;
  ir::Block* body_;
  Element turn_;
  ir::Values appends_;
  std::map<Path, Part> parts_;
  std::span<ir::Value* const> joined_;
};

// A binder's column is shown in the unit that its values were written in.
Value as_written(const Value& value) {
  if (value.tensor() == nullptr) return value;
  Tensor shown = *value.tensor();
  shown.unit_is_declared = shown.unit != nullptr;
  return shown;
}

Value sweep_in_loop(Elaborator& e, ir::Value* count, const Element& turn) {
  ir::Block* body = e.ir.open_body(count, {});
  return Harvest(e, body, turn).run(in_turn(e, body, [&] { return turn(body->parameters[0]); }));
}

// For a body that needs its binders as constants. A loop then gathers the finished turns.
Value sweep_unrolled(Elaborator& e, ir::Value* count, const Element& turn) {
  std::vector<Value> turns;
  const Element keyed = keyed_by_position(e, turn);
  for (std::int64_t k = 0; k < count->op->bits; ++k) turns.push_back(keyed(e.ir.integer(k)));
  Record whole;
  for (const std::string& name : names_of(turns[0])) {
    const auto column = std::make_shared<std::vector<Value>>();
    for (const Value& each : turns) column->push_back(field_of(e, each, name));
    try {
      whole.set(name,
                sweep_in_loop(e, count, [&e, column](ir::Value* k) { return choose_among(e, column, k); }));
    } catch (const CompileError&) {
      whole.set(name, make_list(e, *column));  // They differ in type, as the fits of two methods do.
    }
  }
  return whole;
}

// Gives each stacked field one axis for each binder.
Value unflatten(Elaborator& e, const Value& flat, const ir::Values& shape, const ir::Value* count) {
  return map_fields(e, {flat}, [&](const std::vector<Value>& field) {
    if (shape_of(field[0])[0] != count) return field[0];
    return tabulate(e, shape, [&e, shape, values = field[0]](const ir::Values& positions) {
      return element_at(e, values, flat_position(e, shape, positions));
    });
  });
}

}  // namespace

Value evaluate_sweep(Elaborator& e, const ast::Sweep& sweep, const Scope& scope) {
  std::vector<Sequence> sequences;
  ir::Values shape;
  for (const ast::Binder& binder : sweep.binders) {
    sequences.push_back(evaluate_sequence(e, binder, scope));
    shape.push_back(sequences.back().count);
  }
  const Element turn = [&e, &sweep, outer = scope.behind(Scope::Barrier::Value), sequences,
                        shape](ir::Value* flat) {
    const ir::Values positions = positions_at(e, shape, flat);
    const Saved frame(e.context.frame);
    const Saved trial(e.context.trial_key, e.context.stream.key);
    Scope inner = outer;
    for (std::size_t k = 0; k < sequences.size(); ++k) {
      const ast::Binder& binder = sweep.binders[k];
      inner =
          inner.with(binder.name, as_written(rebind_param(e, binder, outer, sequences[k].at(positions[k]))));
    }
    return run_statements(e, sweep.body, inner).since(outer);
  };
  ir::Value* count = element_count(e, shape);
  const std::size_t first_read = e.row_reads.size();
  Value flat;
  try {
    flat = sweep_in_loop(e, count, turn);
  } catch (const CompileError& error) {
    const bool has_list = std::ranges::any_of(sequences, &Sequence::is_unrolled);
    if (has_list ? !is_short(count) : !may_unroll(error, count)) throw;
    flat = sweep_unrolled(e, count, turn);
  }
  if (shape.size() > 1) return with_draw_tags(unflatten(e, flat, shape, count), sequences[0].values);
  return with_tags_of_rows_read(e, with_draw_tags(flat, sequences[0].values), count, first_read);
}

}  // namespace bnm::elaborate
