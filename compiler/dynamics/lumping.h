// Synapses whose states are linear, and alike in all but their jumps, act on a neuron as one synapse with the
// sum of their states. That sum then drives the neuron, and the separate states cost nothing unless the
// program reads them.
#pragma once

#include "compiler/dynamics/place.h"

namespace bnm::dynamics {

// Any one synapse, at any time: the parameters of a new function, in which the caller then builds.
struct AnySynapse {
  AnySynapse(Network& network, Part& connection, const Record& states, const ast::Names& names);

  ir::Block* function;
  ir::Builder::Inside inside;
  Place* place;
  ir::Values own;  // The states of these names, which are its last parameters.
};

// The name, in the circuit, of a group whose neurons have copies of some of a connection's states.
std::string stand_in_name(const Part& connection, std::string_view purpose);
Part& add_stand_in(Network& network, Part& connection, const std::string& name, ir::Value* count,
                   const ast::Names& names);

// If the connection allows it, adds the part that holds its sums, and their first values to `states`.
void lump(Network& network, Part& connection, Record& states);

// For each target, the sum of a value that each synapse has.
Value summed_by_target(Elaborator& e, const Part& connection, const Value& values);

// A synapse that stands for all those onto one target.
Place& summed_synapse(Place& sum);

// Whether the line reads a state that is summed.
bool reads_sums(Part& connection, Line line);

}  // namespace bnm::dynamics
