// The local names in sight. A scope never changes: binding gives a new one, so a closure keeps what it saw.
#pragma once

#include "compiler/elaborate/library.h"
#include "compiler/elaborate/value.h"

namespace bnm::elaborate {

// The named functions that have led here by calling each other, innermost first.
struct CallChain {
  const ast::Function* function;
  std::vector<Value> arguments;
  int derivatives;
  std::shared_ptr<const CallChain> caller;
};

class Scope {
 public:
  // What separates a binding from the place that looks it up.
  enum class Barrier : std::uint8_t {
    None,
    Value,  // A sweep, or a block used as a value: it may hide outer names, and cannot assign them.
    Function,
  };
  struct Found {
    const Value* value;
    bool is_mutable;
    Barrier behind;
  };

  explicit Scope(const File& in_file) : file(&in_file) {}

  [[nodiscard]] Scope with(std::string_view name, Value value, bool is_mutable = false) const;
  [[nodiscard]] Scope behind(Barrier barrier) const;

  // The innermost binding of the name that `accept` takes.
  [[nodiscard]] std::optional<Found> find(std::string_view name,
                                          bool (*accept)(const Value&) = nullptr) const;
  // The value of a `mut`, even if a loop's binder hides it.
  [[nodiscard]] const Value& latest_mutable(std::string_view name) const;
  // The bindings made since `outer`, oldest first, each with its latest value.
  [[nodiscard]] Record since(const Scope& outer) const;
  [[nodiscard]] std::vector<std::string> names() const;

  const File* file;
  std::shared_ptr<const CallChain> calls;
  // Within a declaration: its members, whose functions may call each other in any order, and what they see.
  const ast::Statements* members = nullptr;
  std::shared_ptr<const Scope> member_scope;

 private:
  struct Node;
  std::shared_ptr<const Node> head_;
};

}  // namespace bnm::elaborate
