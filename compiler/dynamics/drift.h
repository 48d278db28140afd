// All of a network's equations as one function: x' = drift(x, t) + noise(x, t).
#pragma once

#include "compiler/dynamics/linearity.h"
#include "compiler/dynamics/network.h"

namespace bnm::dynamics {

// One array that an equation moves: a state, or a field of one.
struct Variable {
  Part* part;
  Member* state;
  std::size_t leaf;  // Its place among the leaves of all states.
};

// Below, an `ir::Values` has an array in SI units for each variable, or null for zero.
class Drift {
 public:
  // Specialised, in the present block, for states like these. Throws Unsettled if they need wider types.
  Drift(Network& owner, const Record& states);

  [[nodiscard]] ir::Values variables_of(const Record& states) const;
  [[nodiscard]] Record with_variables(const Record& states, const ir::Values& x) const;

  // These read the time from `clock.t`.
  [[nodiscard]] ir::Values slopes(const Record& states, const Clock& clock) const;
  // The noise terms, with a standard normal draw for each `white()`.
  [[nodiscard]] ir::Values noise(const Record& states, const Clock& clock) const;
  // Zero where a refractory period holds the variable.
  [[nodiscard]] ir::Values unless_held(ir::Values changes, const Record& states, ir::Value* tick) const;

  // How each slope depends on one variable.
  [[nodiscard]] std::vector<Form> dependence_on(std::size_t variable) const;
  // The chosen slopes' derivatives along a direction. They must be Linear in what it moves.
  [[nodiscard]] ir::Values derivatives(const ir::Values& direction,
                                       const std::vector<std::size_t>& chosen) const;

  Network& network;
  Record first;
  std::vector<Variable> variables;
  std::vector<bool> is_noisy;
  std::vector<bool> mixes_noise;  // Whether a draw may reach several elements of the variable.
  std::vector<std::vector<bool>> shares_noise;

 private:
  [[nodiscard]] ir::Values arguments(const Record& states, const Clock& clock) const;
  [[nodiscard]] ir::Values tangents(const ir::Values& at, const ir::Values& along,
                                    const std::vector<std::size_t>& chosen) const;
  ir::Block* specialise();
  void separate_noise();
  void trace_draws(const std::vector<std::size_t>& noisy);

  // Its parameters are the leaves of the states, then the tick, the time, and the noise's key and scale.
  ir::Block* function_ = nullptr;
  ir::Block* noise_ = nullptr;
};

// Fails unless `slope` has the dimension of the state over time. Gives slope * dt.
Value require_slope_of(Network& network, const Member& state, const Value& value, const Value& slope);

}  // namespace bnm::dynamics
