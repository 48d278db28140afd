// The state of the partial evaluator that checks a program and emits its IR.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/elaborate/program.h"
#include "compiler/elaborate/scope.h"
#include "compiler/ir/builder.h"
#include "compiler/support/saved.h"

namespace bnm::elaborate {

// Where draws come from: a run-time key for the loop indices, and a hash of the calls since the innermost
// loop.
struct Stream {
  ir::Value* key = nullptr;
  std::uint64_t path = 0;
};

// The top-level values under one set of param bindings: those of the command line, or those of a sweep.
struct Frame {
  struct Evaluated {
    Record names;  // The statement's name, and the sizes that a `data` line binds.
    std::set<const ast::Statement*> params;
  };
  std::shared_ptr<Frame> outer;
  ir::Block* block = nullptr;
  int derivatives = 0;
  std::set<const ast::Statement*> rebound;
  std::map<const ast::Statement*, Evaluated> evaluated;
};

// What has a meaning only in a neuron, a synapse or a circuit that is being simulated.
class Dynamics {
 public:
  Dynamics() = default;
  Dynamics(const Dynamics&) = delete;
  Dynamics& operator=(const Dynamics&) = delete;
  virtual ~Dynamics() = default;
  virtual Value white(const Value& shape) = 0;
  virtual Value delayed(const ast::Call& call, const Scope& scope) = 0;
};

// What an expression depends on besides its scope.
struct Context {
  Stream stream;
  Span blame;                     // The innermost expression in the user's code.
  bool in_user_code = true;       // Whether the present expression is that one.
  std::string_view library_call;  // The stdlib function that the user called, while inside it.
  int derivatives = 0;            // How many are being taken.
  std::shared_ptr<Frame> frame;
  Dynamics* dynamics = nullptr;
  ir::Value* trial_key = nullptr;  // The stream of this turn of the innermost sweep.
};

// The user's code has read one row of an array whose rows are draws.
struct RowRead {
  Record tags;  // The array's `weight` and `chain`.
  ir::Value* position;
  ir::Values row;
};

// What the declared kinds and experiments add to the core language.
struct Domains {
  std::function<Value(Elaborator&, const ast::Statement&, const Scope&, const Arguments&)> instantiate;
  std::function<void(Elaborator&, const ast::Statement&, const Value&, const Scope&)> report;
  std::function<void(Elaborator&, const ast::Statement&, const Scope&)> expect;
};

// An error with this code makes the innermost short loop try again unrolled, when its index is a constant.
inline constexpr std::string_view kNotConstant = "not-constant";

struct Elaborator {
  Elaborator(Library& files, const Settings& chosen, Program& made, Domains added);

  Library& library;
  const File* main_file = nullptr;
  const Settings& settings;
  Program& program;
  Domains domains;
  ir::Builder ir;
  ir::Value* root_key;
  Context context;
  int call_depth = 0;
  int depth = 0;           // Of the expressions that are being evaluated.
  std::int64_t steps = 0;  // How many have been.
  Span last_library_span;

  std::set<const ast::Statement*> definitions_in_progress;
  std::set<const ast::Statement*> params_read;
  std::map<const ir::Value*, std::int64_t> data_sizes;  // The sizes that the loaded files have.
  std::vector<std::function<void()>> finishers;         // Run once all the program's own strings are known.
  std::vector<RowRead> row_reads;
  std::vector<std::shared_ptr<void>> kept;  // What values point to and do not own.

  // Throws a CompileError at the user's innermost expression.
  [[noreturn]] void fail(std::string_view code, std::string message, std::string hint = {},
                         std::vector<Label> labels = {}) const;
  [[nodiscard]] Diagnostic diagnostic(std::string_view code, std::string message, std::string hint) const;
  // Stops the run at the user's innermost expression unless `holds`. The message has a `{}` for each value
  // shown.
  void check(ir::Value* holds, std::string_view code, std::string_view message, std::string_view hint,
             const std::vector<Tensor>& shown = {});
  // Likewise, but the run goes on.
  void warn(ir::Value* holds, std::string_view message, std::string_view hint,
            const std::vector<Tensor>& shown);
  // Whether the code being emitted is under no run-time `if`.
  [[nodiscard]] bool is_unconditional() const;

  // The value of a constant, or of a size that a loaded file has.
  [[nodiscard]] std::optional<std::int64_t> known_size(const ir::Value* size) const;

  int add_site(ir::Site site);
  int add_input(InputData data);
  std::int64_t add_origin(Origin origin);

  // Blames `span`, if it is the user's, while it lives.
  class At {
   public:
    At(Elaborator& e, Span span);

   private:
    Saved<Span> blame_;
    Saved<bool> in_user_code_;
    Saved<int> site_;
  };

 private:
  std::map<std::tuple<const Source*, int, int, int>, int> sites_;
};

// The stream of one turn of a loop.
Stream stream_for_turn(Elaborator& e, ir::Value* turn);

}  // namespace bnm::elaborate
