// The IR: structured SSA over scalars and row-major arrays. Arrays are values; nothing is mutated.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/operations.h"
#include "compiler/support/diagnostic.h"

namespace bnm::ir {

struct Block;
struct Op;
struct Value;
using Values = std::vector<Value*>;

// In memory: a byte that is 0 or 1, an int64, a double.
enum class Scalar : std::uint8_t { Bool, Int, Real };

struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();  // Included.
};

struct Value {
  int id = 0;  // Its place in Module::values.
  Scalar scalar = Scalar::Real;
  // One int for each axis, never negative. Each is visible wherever this value is, and is in use while it is.
  // Two sizes that are equal at run time need not be the same Value.
  Values shape;
  Op* op = nullptr;  // Null for a parameter of `block`.
  Block* block = nullptr;
  Range range;  // Of an int, or of every element of an int array.

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] bool is(Code code) const;
};

// A loop's operands are its count, then the first value of each carry.
// Its body's parameters are the index, from 0, then the carries.
// Its body yields the next value of each carry, then the collected values, then the appended arrays.
// Its results are the last value of each carry; each collected value stacked on a new first axis; each
// appended array joined along its first axis; and the length of each of those joins. A carry keeps its shape.
// The sizes of a collected value, and all but the first of an appended one, are defined outside the loop.
// With a second block, the loop is a fold: that block takes two sets of carries and yields their merge, which
// is associative and commutative, with the first values as its identity. It does not use the body's values.
struct LoopForm {
  int carries = 0;
  int collects = 0;
  int appends = 0;
  // Carry 0 is a bool, and a turn starts only while it is true. Such a loop has only carries, and no merge.
  bool conditional = false;
  bool is_sweep = false;  // Written as `sweep` or `trials`, or fused with such a loop.
  int lanes = 1;          // Chosen by assign_lanes.
  bool threads = false;   // Likewise.
};

struct Op {
  Code code = Code::Constant;
  Values operands;
  Values results;
  std::vector<Block*> blocks;
  Block* block = nullptr;  // The one that holds it.
  int site = 0;            // Index into Module::sites.
  int purpose = 0;         // Index into Module::purposes.
  std::int64_t bits = 0;   // Constant: the bool, int or double. Input: the slot. Output: the channel.
  std::string name;        // Extern: the runtime's function.
  LoopForm loop;

  [[nodiscard]] Value* result() const { return results.front(); }
  // A Check with bits of 1 lets the run go on, so nothing may rely on it.
  [[nodiscard]] bool is_warning() const { return code == Code::Check && bits != 0; }
  // Whether the result takes over the storage of the first operand: an Update, or an Extern with bits of 1.
  [[nodiscard]] bool is_in_place() const {
    return code == Code::Update || (code == Code::Extern && bits != 0);
  }
  // Whether the turns of this loop may run in any order.
  [[nodiscard]] bool is_parallel() const { return loop.carries == 0 || blocks.size() == 2; }
};

struct Block {
  enum class Role : std::uint8_t { Main, Body, Merge, Branch, Function };
  Role role = Role::Main;
  Block* parent = nullptr;
  Op* owner = nullptr;  // Null for the main block, and while a block is being built.
  int depth = 0;
  Value* count = nullptr;  // Of a loop's body.
  Values parameters;
  std::vector<Op*> ops;
  Values yields;

  // Whether `inner` is this block or lies within it.
  [[nodiscard]] bool encloses(const Block* inner) const;
};

// What to tell the user about an operation. Of a Check, the message has a `{}` for each value that it shows.
struct Site {
  struct Shown {
    Scalar scalar = Scalar::Real;
    double scale = 1;  // The SI value of one `unit`.
    std::string unit;
    bool is_string = false;
  };
  Diagnostic diagnostic;
  std::vector<Shown> shown;
};

// The definition in the program that operations were made for. If it is optional and none of them is used,
// its guards go too. Otherwise they count as its parent's, and those of purpose 0 always stay.
struct Purpose {
  int parent = 0;
  bool is_optional = false;
};

// The count of a `while` loop.
inline constexpr std::int64_t kUnbounded = std::int64_t{1} << 62;
// No axis is longer.
inline constexpr std::int64_t kLongestAxis = std::int64_t{1} << 48;

// Owns every node. A pass builds a new main block in the same module, or edits the present one.
struct Module {
  std::deque<Value> values;
  std::deque<Op> ops;
  std::deque<Block> blocks;
  std::vector<Site> sites{Site{}};
  std::vector<Purpose> purposes{Purpose{}};
  Block* main = nullptr;
};

inline bool Value::is(Code code) const { return op != nullptr && op->code == code; }

// The constant, if the value is one of that type.
std::optional<std::int64_t> constant_int(const Value* value);
std::optional<double> constant_real(const Value* value);
std::optional<bool> constant_bool(const Value* value);

// Visits each operation of the block and of those within it, an operation before its blocks.
void walk(const Block& block, const std::function<void(Op&)>& visit);

// What `op` or its blocks use and do not define, sizes included, each once, in order of first use.
Values free_values(const Op& op);

}  // namespace bnm::ir
