// The parts of what is simulated, wired together, and their constants.
#pragma once

#include "compiler/dynamics/instance.h"
#include "compiler/dynamics/moment.h"

namespace bnm::dynamics {

// The recent values of something that is read with a delay, kept as a state with a row for each step.
struct History {
  std::function<Value(Moment&)> value;
  ir::Value* length;
};

class Network {
 public:
  // `plan` is what stdlib/stepping.bnm makes of the arguments of `simulate`.
  // Constants are made in the present block.
  Network(Elaborator& elaborator, const Value& instance, const Record& plan);

  // Makes every part, and finds what feeds each input and what moves each state.
  void complete();

  // Null unless the member is the same throughout a run, and stored.
  const Slot* constant(Part& part, Member& member);
  // Likewise for an expression of a line.
  using Adjust = std::function<Value(Place&, const Value&)>;
  std::optional<Slot> constant(Part& part, Line line, const ast::Expr& expr, const Adjust& adjust = {});
  // `what` names the value for the error if it changes with time.
  Value require_constant(std::string_view what, const std::function<Value()>& evaluate) const;
  [[noreturn]] void refuse_change(std::string_view what) const;

  Part& child(Part& circuit, Member& member);

  [[nodiscard]] ir::Value* time_of(ir::Value* tick) const;
  // The last time within a step, at which the inputs of the next are not yet seen.
  [[nodiscard]] ir::Value* end_of(ir::Value* tick) const;
  // At the start of a step.
  [[nodiscard]] Clock clock_at(ir::Value* tick) const;
  // When each state has the first value that its line gives.
  Moment& start();
  Moment& moment(const Record& states, const Clock& clock) {
    return keep<Moment>(*this, Moment::Phase::Running, clock, states);
  }

  // Makes something that values may point to for as long as the program is elaborated.
  template <class Made>
  Made& keep(auto&&... arguments) {
    const auto made = std::make_shared<Made>(std::forward<decltype(arguments)>(arguments)...);
    e.kept.push_back(made);
    return *made;
  }

  // Notes, while it lives, that a member is being evaluated, and refuses one that already is.
  class Visit {
   public:
    Visit(Moment& moment, const Part& part, const Member& member);
    ~Visit() { network_.visits_.pop_back(); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    Network& network_;
  };

  Elaborator& e;
  elaborate::Tensor dt;
  ir::Value* brain_key;           // Of the draws that all runs share.
  ir::Value* run_key;             // Of states and noise.
  std::optional<Record> earlier;  // The states of the run that this one continues.
  Value earlier_last;             // That run's `last`, which the program may have edited.
  std::deque<Part> parts;         // The first is what is simulated.
  Moment& before;
  std::map<std::string, History> histories;
  int views_made = 0;

 private:
  struct Visited {
    const Moment* moment;
    const Member* member;
    std::string name;
  };

  Part& add_part(Part& circuit, const Member& member, Part::Kind kind);
  Part& add_instance(Part& circuit, const Member& member);
  Part& add_connection(Part& circuit, const Member& member);
  Origin find_origin(Part& part, const ast::Expr& made_by);
  void settle_timing(Part& part, Member& member);

  std::vector<Visited> visits_;
  Moment* start_ = nullptr;
};

}  // namespace bnm::dynamics
