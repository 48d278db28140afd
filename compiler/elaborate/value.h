// What an expression is at compile time: IR values with their units and tags, and the things that are
// specialised away.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/elaborate/units.h"
#include "compiler/ir/ir.h"

namespace bnm::elaborate {

struct Elaborator;
struct Field;
struct Value;
class Object;
using ObjectPtr = std::shared_ptr<const Object>;

// An array of records is held as a record of arrays.
struct Record {
  std::vector<Field> fields;

  [[nodiscard]] const Value* find(std::string_view name) const;
  void set(std::string_view name, Value value);
  void erase(std::string_view name);
  [[nodiscard]] std::vector<std::string> names() const;
};

// In the order in which numbers widen. A string is its number in the program's table.
enum class Kind : std::uint8_t { Bool, Int, Real, String };

// A scalar or an array.
struct Tensor {
  ir::Value* data = nullptr;
  Kind kind = Kind::Real;
  Dimension dimension;
  bool fits_any_dimension = false;   // All zero, infinite or undefined.
  bool may_be_missing = false;       // Moved from a data file with missing cells, and not yet checked.
  std::shared_ptr<const Unit> unit;  // For messages; for reports too if `unit_is_declared`.
  bool unit_is_declared = false;
  // The tags of each axis, with no empty ones at the end. Those of axis k start with this value's first k
  // axes.
  std::vector<Record> tags;
  // Of an angle. It stays with each element that is moved, also as a scalar, but not through arithmetic. It
  // holds only where its data is in sight.
  std::shared_ptr<const Tensor> period;

  [[nodiscard]] int rank() const { return data->rank(); }
  // The same type around other data, without tags or a period.
  [[nodiscard]] Tensor with(ir::Value* other) const;
};

struct None {};
// The result of a function on a path that has not returned yet.
struct Unset {};

struct Value {
  // A record is shared, so that a large one is cheap to pass around.
  std::variant<None, Unset, Tensor, std::shared_ptr<const Record>, ObjectPtr> held;

  // These are defined below, where a Field is complete.
  Value();
  Value(Unset unset);
  Value(Tensor tensor);
  Value(Record record);
  template <std::derived_from<Object> Derived>
  Value(std::shared_ptr<Derived> object);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  ~Value();
  // By value, since `other` may be a part of this one.
  Value& operator=(Value other) noexcept;

  [[nodiscard]] bool is_none() const { return std::holds_alternative<None>(held); }
  [[nodiscard]] bool is_unset() const { return std::holds_alternative<Unset>(held); }
  [[nodiscard]] const Tensor* tensor() const { return std::get_if<Tensor>(&held); }
  [[nodiscard]] const Record* record() const {
    const auto* shared = std::get_if<std::shared_ptr<const Record>>(&held);
    return shared != nullptr ? shared->get() : nullptr;
  }
  [[nodiscard]] const Object* object() const;
};

struct Field {
  std::string name;
  Value value;
};

inline Value::Value() = default;
inline Value::Value(const Value& other) = default;
inline Value::Value(Value&& other) noexcept = default;
inline Value::~Value() = default;
inline Value& Value::operator=(Value other) noexcept {
  held = std::move(other.held);
  return *this;
}
inline Value::Value(Unset unset) : held(unset) {}
inline Value::Value(Tensor tensor) : held(std::move(tensor)) {}
template <std::derived_from<Object> Derived>
Value::Value(std::shared_ptr<Derived> object) : held(ObjectPtr(std::move(object))) {}

struct Argument {
  Value value;
  std::string name;
  Span span;
};
using Arguments = std::vector<Argument>;

// A function, a list of such things, or an instance of a declaration.
class Object : public std::enable_shared_from_this<Object> {
 public:
  explicit Object(const Elaborator& e);
  virtual ~Object() = default;
  Object(const Object&) = default;
  Object& operator=(const Object&) = delete;

  // As the primitive `kind` gives it.
  [[nodiscard]] virtual std::string kind() const = 0;
  [[nodiscard]] virtual std::string name() const { return ""; }

  [[nodiscard]] virtual bool is_callable() const { return false; }
  virtual Value call(Elaborator& e, const Arguments& arguments) const;

  [[nodiscard]] virtual std::vector<std::string> field_names() const { return {}; }
  // One of `field_names`.
  virtual Value field(Elaborator& e, const std::string& name) const;
  // A copy with that field set, if it can be assigned.
  virtual std::optional<Value> with_field(Elaborator& e, const std::string& name, const Value& value) const;
  // The member that `name(this, ...)` calls.
  virtual std::optional<Value> method(Elaborator& e, const std::string& name) const;

  // Its axes as an array, and one element along the first, which is in range.
  [[nodiscard]] virtual ir::Values shape() const { return {}; }
  virtual Value at(Elaborator& e, ir::Value* position) const;

  // Some neighbours along its first axis, if they make an object of this kind.
  virtual std::optional<Value> slice(Elaborator& e, ir::Value* first, ir::Value* count) const;

  // An object with parts goes through loops and branches as they do. Two with the same form are of one type.
  [[nodiscard]] virtual const Record* parts() const { return nullptr; }
  [[nodiscard]] virtual const void* form() const { return this; }
  // `new_axes` is how many leading axes each part has gained.
  [[nodiscard]] virtual Value with_parts(Record parts, int new_axes) const;

  // Where it was made. It may hold IR values of that block, so it must not be used outside.
  const ir::Block* home;
};

ir::Scalar storage_of(Kind kind);
// A number or a bool with no unit.
Tensor plain(ir::Value* data);

// Whether a tag has an entry for each element of its axis, as `weight` has and `space` has not.
bool is_per_element(const Field& tag, int axis);
void trim_tags(Tensor& tensor);

// Replaces the data of every tensor, tag and part, in a fixed order. Each gains `new_axes` leading axes (-1
// to 1).
Value transform(const Value& value, const std::function<ir::Value*(ir::Value*)>& replace, int new_axes = 0);
ir::Values leaves(const Value& value);
Value with_leaves(const Value& value, std::span<ir::Value* const> replacements, int new_axes = 0);

// Whether it is made of tensors alone, apart from parts of objects that may be used in `block`.
bool is_data(const Value& value, const ir::Block* block);

// Of a record, the axes that all its fields start with.
ir::Values shape_of(const Value& value);

// For messages: "mV[3, 4]", "a record", "the function `f`".
std::string describe(const Value& value);
std::string describe_shape(std::span<ir::Value* const> shape);
std::string describe_unit(const Tensor& tensor);

}  // namespace bnm::elaborate
