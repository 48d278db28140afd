// A network's names at one time. Each is evaluated when it is first read, so members may come in any order.
#pragma once

#include "compiler/dynamics/states.h"

namespace bnm::dynamics {

class Network;
class Place;

// Thrown on reading, before the run, what changes with time.
struct ChangesWithTime {};
// Thrown when a step needs more states, or wider types, than it was given. It is then built again.
struct Unsettled {
  Record like;
};

struct Clock {
  ir::Value* tick = nullptr;
  ir::Value* t = nullptr;
  ir::Value* reached = nullptr;  // The time of the states, which is a step past `t` once they are integrated.
  // `white()` is `noise_scale` times a normal draw that depends on `noise_key`.
  ir::Value* noise_key = nullptr;
  ir::Value* noise_scale = nullptr;
};

class Moment {
 public:
  enum class Phase : std::uint8_t {
    Before,   // Only constants can be read.
    Start,    // A state has its first value.
    Running,  // A state has its value in `states`.
  };
  using Each = std::function<Value(Place&)>;

  // Its values are made in the present block.
  Moment(Network& owner, Phase when, Clock time, Record values);

  // Builds in the moment's block, and on its stream, while it lives.
  struct Inside {
    explicit Inside(Moment& moment);
    ir::Builder::Inside block;
    Saved<elaborate::Stream> stream;
  };

  // The member, for all the part's neurons or synapses. `none` if they have one each and it is not data.
  Value whole(Part& part, Member& member);
  // Likewise for anything that can be evaluated at a place.
  Slot gather(Part& part, const Each& each);
  // The only place of a circuit.
  Place& place(Part& circuit);
  // One neuron or synapse, whose values are made in the present block.
  Place& place(Part& part, ir::Value* index);
  // The synapse that stands for all those of a neuron of one end.
  Place& first_synapse(Part& connection, const Part::End& end, ir::Value* neuron);
  // Those of all the end's neurons, unless the connection has no synapses.
  Value first_synapses(Part& connection, const Part::End& end);

  // Makes a value once, in the moment's block.
  Value once(const std::string& key, const std::function<Value()>& make);

  Network& network;
  Phase phase;
  Clock clock;
  Record states;
  ir::Block* block;
  elaborate::Context context;

 private:
  Value first_value(Part& part, Member& state);
  // `none` unless all the synapses of a source have one value.
  Value by_source(Part& connection, const Each& each);

  std::map<const Part*, Place*> circuits_;
  std::map<std::string, Value> made_;
};

}  // namespace bnm::dynamics
