// The blocks that events run: a reset, `on pre`, `on post`, `when` and `every`.
#pragma once

#include "compiler/dynamics/place.h"

namespace bnm::dynamics {

// A state that a block assigns.
struct Target {
  Part* part;
  Member* state;
  std::vector<std::string> path;  // As the block names it: `v`, or `post.v`.

  [[nodiscard]] std::string key() const { return part->key(state->name); }
};
std::vector<Target> targets_of(Elaborator& e, Part& part, Line line);

// Whether a block of the part or of a circuit around it may assign the state. Kinds before `from` do not
// count.
bool is_assigned(const Part& part, const Member& state,
                 ast::Clause::Kind from = ast::Clause::Kind::SpikeWhen);

// Runs the block, drawing on the stream of `key`, and gives the new value of each target.
// That is one element for a neuron's or synapse's own states, and for those of `pre` and `post`.
std::vector<Value> run_block(Place& place, Line line, const std::vector<Target>& targets, ir::Value* key);

// Stops the run unless all of a state is finite. `index` is null unless the value is one element.
void require_finite(Moment& moment, const Part& part, const Member& state, const Value& value,
                    ir::Value* index);

}  // namespace bnm::dynamics
