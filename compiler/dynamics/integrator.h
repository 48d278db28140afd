// Moves the states that have equations by one step.
#pragma once

#include "compiler/dynamics/linear_system.h"

namespace bnm::dynamics {

class Integrator {
 public:
  // What does not change from step to step is made in the present block. `method` is `none` for the default.
  Integrator(const Drift& drift, Value method);

  [[nodiscard]] Record step(const Record& states, const Clock& clock) const;

 private:
  // A function of A, and that for refractory neurons if it differs.
  struct Flow {
    Value free;
    Value held;
  };
  struct Exact {
    LinearSystem system;
    Value minus_slope;  // -A
    Flow half;
    Flow whole;
    Flow noise{};  // What scales the noise, at each node if `uses_nodes`.
    bool uses_nodes = false;
  };

  void prepare_noise();
  void add_flow(const Exact& each, const Flow& matrices, const ir::Values& x, const Record& states,
                ir::Value* tick, ir::Values& total) const;
  [[nodiscard]] bool needs_nodes(const LinearSystem& system) const;
  [[nodiscard]] ir::Values noise(const Record& states, Clock clock) const;
  [[nodiscard]] ir::Values flow(const Record& states, ir::Value* tick, Flow Exact::* matrix, double fraction,
                                const ir::Values& slopes, ir::Values total) const;
  [[nodiscard]] ir::Values default_step(const Record& states, Clock clock, const ir::Values& kicks) const;
  [[nodiscard]] ir::Values moved(const Record& states, const ir::Values& changes) const;

  const Drift& drift_;
  Elaborator& e_;
  Value method_;
  std::vector<Exact> exact_;
  std::vector<bool> is_exact_;
  Value nodes_;  // Where in a step the noise of coupled systems is drawn, if there is any.
};

}  // namespace bnm::dynamics
