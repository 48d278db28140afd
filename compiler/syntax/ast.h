// The syntax tree of one file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/support/source.h"

namespace bnm::ast {

struct Expr;
struct Statement;
using ExprPtr = std::unique_ptr<Expr>;
using Statements = std::vector<Statement>;

// `mS/cm^2` is mS to the power 1 times cm to the power -2.
struct Unit {
  struct Factor {
    std::string name;
    double power;
    Span span;
  };
  std::vector<Factor> factors;
  std::string text;
};

struct Type {
  struct Field;
  Span span;
  Unit unit;  // Also holds `real`, `int`, `bool` and `string`, as its one factor.
  std::vector<Field> fields;
  std::vector<ExprPtr> sizes;
};
struct Type::Field {
  std::string name;
  Type type;
};

struct Parameter {
  std::string name;
  Span span;
  std::optional<Type> type;
  ExprPtr fallback;
};

struct Binder {
  std::string name;
  Span span;
  ExprPtr values;
};

// An argument, which may have no name, or a field of a record.
struct Named {
  std::string name;
  Span span;
  ExprPtr value;
};

enum class Operator : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Power,
  Product,
  Range,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  And,
  Or,
  Not,
  Negate
};

struct Number {
  std::variant<std::int64_t, double> value;
  std::optional<Unit> unit;
};
struct Text {
  std::string value;
};
struct Truth {
  bool value;
};
struct Name {
  std::string name;
};
struct Unary {
  Operator op;
  ExprPtr operand;
};
struct Binary {
  Operator op;
  ExprPtr left;
  ExprPtr right;
};
struct Array {
  std::vector<ExprPtr> elements;
};
struct Comprehension {
  ExprPtr element;
  std::vector<Binder> binders;
  ExprPtr filter;
};
struct Record {
  std::vector<Named> fields;
};
struct Call {
  ExprPtr callee;
  std::vector<Named> arguments;
};
// One index, or a slice whose absent bounds are the ends of the axis.
struct Subscript {
  Span span;
  bool is_slice = false;
  ExprPtr first;
  ExprPtr last;
};
struct Index {
  ExprPtr target;
  std::vector<Subscript> subscripts;
};
struct Member {
  ExprPtr target;
  std::string name;
  Span name_span;
};
struct If {
  ExprPtr condition;
  ExprPtr then;
  ExprPtr otherwise;  // Absent only in the statement form.
};
struct Block {
  Statements statements;
};
struct Function {
  std::string name;  // Empty for a lambda.
  std::vector<Parameter> parameters;
  ExprPtr body;                // Absent for an extern.
  std::optional<Type> result;  // Given by an extern alone.
};
struct Given {
  ExprPtr model;
  std::vector<Named> observations;
};
struct Sweep {
  std::vector<Binder> binders;
  Statements body;
};

struct Expr {
  Span span;
  // Keys the draws made here. It comes from the names of the enclosing statements and the place within the
  // innermost, so that adding a statement moves no other draw.
  std::uint64_t site = 0;
  std::variant<Number, Text, Truth, Name, Unary, Binary, Array, Comprehension, Record, Call, Index, Member,
               If, Block, Function, Sweep, Given>
      node;

  template <class Node>
  [[nodiscard]] const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

// `x = e`, `x ~ D`, `x[i in r] = e`, and their qualified forms. `x = e` assigns if `x` is a `mut`.
struct Definition {
  enum class Kind : std::uint8_t { Plain, Draw, Mutable, Param, Data, Report, Plot };
  Kind kind = Kind::Plain;
  std::optional<Type> type;
  std::vector<Binder> binders;
  ExprPtr value;
  bool is_state = false;
  bool binds = true;  // False for `report x`, which shows what is already defined.

  [[nodiscard]] bool is_shown() const { return kind == Kind::Report || kind == Kind::Plot; }
};
// `x += e`, `x[i] = e`, `x.field = e`.
struct Assignment {
  ExprPtr target;
  std::optional<Operator> op;
  ExprPtr value;
};
struct Declaration {
  enum class Kind : std::uint8_t { Distribution, Population, Model, Sampler, Neuron, Synapse, Circuit };
  Kind kind;
  std::vector<Parameter> parameters;
  Statements members;
  std::string subject;  // The `p` of `sampler S() for p`.
  ExprPtr base;         // The `B()` of `synapse S() using B()`.
};
// `step { }` or `adapt { }`.
struct Phase {
  std::string name;
  Statements body;
};
struct Factor {
  ExprPtr value;
};
// `tau * x' = e`, solved for `x'`. The statement's name is `x`.
struct Equation {
  ExprPtr slope;
};
struct Input {
  Type type;
};
// `group E[n] = e` or `group E[i in r] = e`, where the size is a binder with no name; or `group E = e`.
struct Group {
  std::optional<Binder> members;
  ExprPtr value;
};
struct Connect {
  // `E`, `E[0..5]` or `E[k]`, where `k` may name the index; in `E[i in 0..5]` it counts from the group's
  // start.
  struct End {
    ExprPtr neurons;
    std::string index;
  };
  End source;
  End target;
  ExprPtr rule;
  ExprPtr filter;
  std::vector<ExprPtr> synapses;
  Statements body;
};
// A line of a neuron, synapse or circuit that starts with a keyword and defines no name.
struct Clause {
  enum class Kind : std::uint8_t {
    SpikeWhen,
    SpikeAtRate,
    SpikeCount,
    Refractory,
    Delay,
    OnPre,
    OnPost,
    When,
    Every
  };
  Kind kind;
  ExprPtr value;
  Statements body;
  std::vector<Named> held;  // The names after `holds`.
};
// `state E.v = e`, which replaces the first value of a state of a group or an inner circuit.
struct Start {
  ExprPtr target;
  ExprPtr value;
  bool is_draw = false;
};
struct Import {
  std::string path;
};
struct Experiment {
  Statements body;
};
struct Support {
  ExprPtr space;
};
struct Stimulus {
  ExprPtr space;
};
struct Expect {
  ExprPtr claim;
  ExprPtr tolerance;
  bool in_percent = false;
};
struct For {
  std::vector<Binder> binders;
  Statements body;
};
struct While {
  ExprPtr condition;
  Statements body;
};
struct Jump {
  enum class Kind : std::uint8_t { Break, Continue, Return };
  Kind kind;
  ExprPtr value;
};
struct Evaluate {
  ExprPtr value;
};

struct Statement {
  Span span;
  std::string name;  // What the statement defines or assigns, if anything.
  Span name_span;
  std::uint64_t site = 0;
  std::variant<Definition, Assignment, Function, Declaration, Import, Experiment, Support, Stimulus, Expect,
               For, While, Jump, Evaluate, Phase, Factor, Equation, Input, Group, Connect, Clause, Start>
      node;

  template <class Node>
  [[nodiscard]] const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

}  // namespace bnm::ast
