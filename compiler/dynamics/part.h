// One circuit, group or connection of a network, and what its lines declare.
#pragma once

#include <deque>

#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/comprehensions.h"
#include "compiler/syntax/walk.h"

namespace bnm::dynamics {

using elaborate::Elaborator;
using elaborate::Record;
using elaborate::Scope;
using elaborate::Value;

struct Part;

// Whose names an expression sees.
enum class Sight : std::uint8_t {
  Outer,   // In the line that makes the part: the circuit's, and the indices.
  Inline,  // In the braces of a `connect`: the connection's, then the circuit's.
  Own,     // It stands in the part's declaration. Each further synapse after `using` has the next number.
};

// A declaration that a part is made from.
struct Origin {
  const ast::Statement* declaration;
  Scope scope;
  // Its arguments are those of `call`, or else those of the instance that `made_by` gives, or else
  // `instance`'s.
  const ast::Call* call = nullptr;
  const ast::Expr* made_by = nullptr;
  Value instance{};
  Sight arguments_see = Sight::Outer;

  [[nodiscard]] const ast::Declaration& syntax() const { return *declaration->as<ast::Declaration>(); }
};

struct Line {
  const ast::Statement* statement = nullptr;
  Sight sight = Sight::Own;

  [[nodiscard]] const ast::Clause& clause() const { return *statement->as<ast::Clause>(); }
};

// A value for each neuron or synapse, or one that all share.
struct Slot {
  Value value;
  bool is_shared = true;
  Value by_source{};  // The same with one value for each source, if a source's synapses all share it.
};

// Some neighbours of a group. With no `first`, it is the whole part; with no `count`, one element.
struct Selection {
  Part* part = nullptr;
  ir::Value* first = nullptr;
  ir::Value* count = nullptr;
};

// One line that adds to an input.
struct Feed {
  Part* from;
  Line line;
  Selection onto;
  const std::vector<ast::Subscript>* subscripts = nullptr;
  bool onto_targets = true;  // Of a connection: `post`, and not `pre`.
};

struct Member {
  enum class Role : std::uint8_t {
    Parameter,
    Size,  // Bound by a parameter's type.
    Definition,
    Function,
    State,
    Input,
    Child,
    Refractory,
    SourceIndex,
    TargetIndex
  };
  enum class Timing : std::uint8_t {
    Unknown,
    Constant,  // Made once, before the run.
    Varying,
    Unstored,  // Constant, but not data, so it is made again wherever it is read.
  };
  Role role;
  std::string name;
  Line line{};
  const ast::Parameter* parameter = nullptr;
  Timing timing = Timing::Unknown;
  Slot constant{};
  Part* child = nullptr;
  std::vector<Feed> feeds{};

  // Of a state.
  Line equation{};
  Line start{};  // A `state E.v = e` of `starter`.
  Part* starter = nullptr;
  bool is_held = false;
  bool is_event_driven = false;  // Moved only when it is read.
  Part* gates = nullptr;         // Holds it, if it is the same for all the synapses of a neuron.

  [[nodiscard]] bool is_stepped() const {
    return equation.statement != nullptr && !is_event_driven && gates == nullptr;
  }
};

struct Part {
  enum class Kind : std::uint8_t { Circuit, Group, Connection };
  struct End : Selection {
    std::string index;  // What the `connect` line calls it.
    ir::Value* first_index = nullptr;
  };

  Kind kind;
  std::string path;  // Such as "v1.E.", and empty for what is simulated.

  Part* parent = nullptr;
  const ast::Statement* statement = nullptr;  // The line of the parent that makes it.
  std::deque<Origin> origins{};

  std::deque<Member> members{};
  std::deque<Member> parameters{};
  std::deque<Member> implied{};  // `refractory`, `i` and `j`.
  std::vector<Line> lines{};     // Those that define no name.

  ir::Value* count = nullptr;  // Null for a circuit.
  elaborate::Element binder{};
  End source{};
  End target{};
  Value wiring{};
  std::optional<Slot> delay{};  // In steps.
  // A connection, and the part that holds its states summed for each target, point to each other.
  Part* sums = nullptr;
  Part* summed = nullptr;
  // Of a part that holds a connection's states once for each neuron of one end.
  Part* gated = nullptr;
  const End* gated_end = nullptr;

  // Adds the members that the statements declare.
  void declare(Elaborator& e, const ast::Statements& statements, Sight sight);
  // Likewise, and the parameters.
  void declare(Elaborator& e, Origin origin);

  [[nodiscard]] Member* find(std::string_view name);
  // As `E.name` finds it.
  [[nodiscard]] Member* find_field(std::string_view name);
  [[nodiscard]] std::vector<Member*> fields();
  [[nodiscard]] std::vector<Line> clauses(ast::Clause::Kind wanted) const;
  // The last, since a `connect` overrides its synapse.
  [[nodiscard]] std::optional<Line> clause(ast::Clause::Kind wanted) const;
  [[nodiscard]] std::optional<Line> spike_line() const;

  // Of any sight but a declaration's own, the circuit's.
  [[nodiscard]] const Origin& origin_of(Sight sight) const;
  [[nodiscard]] const Scope& scope_of(Sight sight) const { return origin_of(sight).scope; }
  // Whether the name means something there without the indices.
  [[nodiscard]] bool knows(const std::string& name, Sight sight = Sight::Own);
  // The names that these read, directly or through definitions and functions.
  [[nodiscard]] ast::Names reach(ast::Names names);

  // Names its states in the record of all states. Those that the compiler adds start with `%`.
  [[nodiscard]] std::string key(std::string_view name) const { return path + std::string(name); }

  // For messages.
  [[nodiscard]] Span span() const { return statement != nullptr ? statement->span : Span{}; }
  [[nodiscard]] std::string title() const;
  [[nodiscard]] std::string_view element_noun() const;
};

inline bool is_addition(const ast::Assignment& assignment) {
  return assignment.op == ast::Operator::Add || assignment.op == ast::Operator::Subtract;
}

// Names a state that the compiler adds for what is written there.
std::string hidden_name(std::string_view purpose, const Span& span);
// The step from which a neuron may move again.
inline constexpr std::string_view kFreeAt = "%free at";
// The time to which a synapse's event-driven states have been moved.
inline constexpr std::string_view kMovedTo = "%moved to";

}  // namespace bnm::dynamics
