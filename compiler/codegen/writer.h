// LLVM's IRBuilder, with what all of the code generator shares: functions, stack slots, plain control flow,
// calls into the runtime, and the lanes in force.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <type_traits>
#include <vector>

#include "compiler/codegen/compile.h"
#include "compiler/codegen/symbols.h"

namespace bnm::codegen {

using LlvmValues = std::vector<llvm::Value*>;

// A scalar of the IR, in every lane. A vector holds each lane's own; otherwise lane l has value + l * stride.
struct Number {
  llvm::Value* value = nullptr;
  std::int64_t stride = 0;

  [[nodiscard]] bool is_vector() const { return value->getType()->isVectorTy(); }
  [[nodiscard]] bool is_uniform() const { return stride == 0 && !is_vector(); }
};

// How much compile time some code repays.
enum class Effort : std::uint8_t { Least, Optimise, Most };  // The most may make the code longer.

// The function being written.
struct Frame {
  llvm::Function* function = nullptr;
  Effort effort = Effort::Least;
  std::int64_t array_bytes = 0;  // On its stack.
  int arena_allocations = 0;     // Those that nothing releases yet.
  int inlined_maths = 0;
};

// A function of (context, captures, ...), and the captures to call it with.
struct Closure {
  llvm::Function* function;
  llvm::Value* captures;
};

class Writer : public llvm::IRBuilder<> {
 public:
  Writer(llvm::Module& into, const Target& machine)
      : llvm::IRBuilder<>(into.getContext()), module(into), target(machine) {}

  llvm::Module& module;
  const Target& target;
  Frame frame;
  int lanes = 1;
  // The active lanes, or null for all. Code runs only while at least one is active.
  llvm::Value* mask = nullptr;

  [[nodiscard]] bool has_fma() const;
  [[nodiscard]] bool has_avx512() const { return target.vector_width == 8; }

  llvm::Type* type_of(ir::Scalar scalar);
  llvm::Type* wide(llvm::Type* element) const { return llvm::FixedVectorType::get(element, lanes); }
  llvm::Value* integer(std::int64_t value) { return getInt64(static_cast<std::uint64_t>(value)); }
  // lane * stride
  llvm::Constant* steps(std::int64_t stride);
  llvm::Value* widen(Number number);
  // Int arithmetic that keeps a result consecutive where it can.
  Number add(Number a, Number b);
  Number multiply(Number a, Number b);

  // The active lanes in which `condition` holds.
  llvm::Value* active_where(llvm::Value* condition);
  // The lanes below `count`, which is positive.
  llvm::Value* first_lanes(llvm::Value* count);
  llvm::Constant* constant_first_lanes(std::int64_t count);
  llvm::Value* lane_bits(llvm::Value* bools);
  llvm::Value* any(llvm::Value* bools) { return CreateIsNotNull(lane_bits(bools)); }

  llvm::BasicBlock* new_block(const char* name);
  void when(llvm::Value* condition, llvm::function_ref<void()> body);
  void rarely(llvm::Value* condition, llvm::function_ref<void()> body);
  // `usual`, or what `rare` gives if the condition holds.
  llvm::Value* unless(llvm::Value* condition, llvm::Value* usual, llvm::function_ref<llvm::Value*()> rare);
  void repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value* index)> body);
  llvm::PHINode* merge(llvm::Value* a, llvm::BasicBlock* from_a, llvm::Value* b, llvm::BasicBlock* from_b);

  llvm::AllocaInst* stack_slot(llvm::Type* type);
  // Stores the values one after another, as a struct, and gives its address.
  llvm::Value* record(llvm::ArrayRef<llvm::Value*> fields);

  // Writes a new function, and then carries on in the present one. `body` ends it.
  llvm::Function* define(const llvm::Twine& name, llvm::FunctionType* type, Effort effort,
                         llvm::function_ref<void()> body);
  // Writes a function with further parameters. Its body may use the values of the present one.
  Closure close(const char* name, llvm::ArrayRef<llvm::Type*> parameters, Effort effort,
                llvm::function_ref<void(const LlvmValues&)> body);
  // Moves `body` to a function of its own, because LLVM's time grows faster than a function's size.
  LlvmValues outline(Effort effort, llvm::function_ref<LlvmValues()> body);

  [[nodiscard]] llvm::Value* context() const { return frame.function->getArg(0); }
  llvm::CallInst* call(std::string_view symbol, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

  template <class Result, class... Parameters>
  llvm::CallInst* call(Result (*function)(Parameters...),
                       std::conditional_t<true, llvm::Value*, Parameters>... arguments) {
    llvm::Type* result = getInt64Ty();
    if constexpr (std::is_void_v<Result>) result = getVoidTy();
    if constexpr (std::is_pointer_v<Result>) result = getPtrTy();
    return call(runtime_symbol(reinterpret_cast<const void*>(function)), result, {arguments...});
  }
};

}  // namespace bnm::codegen
