// Builds lowered IR by hand, compiles it and runs it.
#pragma once

#include <bit>
#include <cstring>
#include <deque>

#include "compiler/codegen/compile.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/verify.h"

namespace bnm::testing {

using ir::Scalar;
using ir::Value;
using ir::Values;
using Bits = std::vector<std::int64_t>;

struct Outcome {
  std::vector<Bits> outputs;  // The elements of each value shown.
  std::optional<runtime::Failure> failure;

  [[nodiscard]] std::vector<double> reals(std::size_t k) const {
    std::vector<double> values;
    for (const std::int64_t bits : outputs.at(k)) values.push_back(std::bit_cast<double>(bits));
    return values;
  }
};

// The targets of each vector width that this machine can run.
inline std::vector<codegen::Target> runnable_targets() {
  std::vector<codegen::Target> targets;
  for (const char* cpu : {"x86-64", "x86-64-v3", "x86-64-v4"}) targets.push_back(codegen::find_target(cpu));
  std::erase_if(targets, [](const codegen::Target& target) { return !target.runs_here; });
  return targets;
}

class Program {
 public:
  using Body = std::function<ir::LoopYields(Value* index, const Values& carries)>;
  using Merge = std::function<Values(const Values& both)>;
  using Branch = std::function<Values()>;

  ir::Module module;
  ir::Builder b{module};

  template <class... Operands>
  Value* operator()(ir::Code code, Operands... operands) {
    return b.apply(code, {value(operands)...});
  }

  // An int whose value the compiler cannot see.
  Value* size(std::int64_t count) { return b.input(add_input(Bits{count}), Scalar::Int, {}, true); }

  template <class Element>
  Value* array(const std::vector<Element>& elements) {
    Bits bits;
    for (const Element element : elements) bits.push_back(std::bit_cast<std::int64_t>(element));
    Value* length = size(std::ssize(elements));
    return b.input(add_input(bits), std::is_same_v<Element, double> ? Scalar::Real : Scalar::Int, {length});
  }

  Values loop(Value* count, const Values& firsts, ir::LoopForm form, const Body& turn,
              const Merge& combine = {}) {
    ir::Block* body = b.open_body(count, firsts);
    ir::LoopYields yields;
    {
      const ir::Builder::Inside inside(b, body);
      yields = turn(body->parameters.front(), {body->parameters.begin() + 1, body->parameters.end()});
    }
    ir::Block* merge = nullptr;
    if (combine) {
      Values both = firsts;
      both.insert(both.end(), firsts.begin(), firsts.end());
      merge = b.open(ir::Block::Role::Merge, both);
      const ir::Builder::Inside inside(b, merge);
      merge->yields = combine(merge->parameters);
    }
    return b.loop(body, firsts, yields, form, merge);
  }

  Value* map(Value* count, ir::LoopForm form, const std::function<Value*(Value*)>& element) {
    return loop(count, {}, form,
                [&](Value* i, const Values&) { return ir::LoopYields{{}, {element(i)}, {}}; })[0];
  }

  Values branch(Value* condition, const Branch& then, const Branch& otherwise) {
    const auto block_of = [&](const Branch& side) {
      ir::Block* block = b.open(ir::Block::Role::Branch);
      const ir::Builder::Inside inside(b, block);
      block->yields = side();
      return block;
    };
    ir::Block* first = block_of(then);
    return b.branch(condition, first, block_of(otherwise));
  }

  void show(const Values& values) {
    for (Value* one : values) {
      b.output(static_cast<int>(shown_.size()), {one});
      shown_.push_back(one);
    }
  }

  [[nodiscard]] Outcome run(const codegen::Target& target, int threads = 1) const {
    ir::verify(module);
    return run(codegen::compile(module, target, std::nullopt), threads);
  }

  [[nodiscard]] Outcome run(const codegen::Executable& executable, int threads = 1) const {
    std::vector<const void*> inputs;
    for (const Bits& input : inputs_) inputs.push_back(input.data());
    Outcome outcome;
    const auto receive = [&](std::int64_t channel, std::span<const runtime::Operand> values) {
      outcome.outputs.push_back(elements(shown_[channel], values.front()));
      return true;
    };
    outcome.failure = runtime::run(executable.entry, {inputs, receive, threads});
    return outcome;
  }

 private:
  static Value* value(Value* given) { return given; }
  Value* value(int given) { return b.integer(given); }
  Value* value(double given) { return b.real(given); }

  int add_input(Bits bits) {
    inputs_.push_back(std::move(bits));
    return static_cast<int>(inputs_.size()) - 1;
  }

  static Bits elements(const Value* like, const runtime::Operand& operand) {
    std::int64_t count = 1;
    for (int axis = 0; axis < like->rank(); ++axis) count *= operand.shape[axis];
    const auto all = [&](const auto* first) { return Bits(first, first + count); };
    return like->scalar == Scalar::Bool ? all(static_cast<const std::uint8_t*>(operand.data))
                                        : all(static_cast<const std::int64_t*>(operand.data));
  }

  std::deque<Bits> inputs_;
  Values shown_;
};

}  // namespace bnm::testing
