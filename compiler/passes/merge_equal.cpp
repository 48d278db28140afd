#include "compiler/passes/merge_equal.h"

#include <unordered_map>

#include "compiler/passes/edit.h"
#include "compiler/support/hash.h"

namespace bnm::passes {

using namespace ir;

namespace {

using Signature = std::vector<std::int64_t>;

struct SignatureHash {
  std::size_t operator()(const Signature& signature) const {
    std::uint64_t hash = 0;
    for (const std::int64_t word : signature)
      hash = (hash * splitmix::kStep) + static_cast<std::uint64_t>(word);
    return mix(hash, 1);
  }
};

// Spells out an operation. Values from outside go by their ids, and its own by their order, counting down.
class Signer {
 public:
  explicit Signer(const Module& module) : numbers_(module) {}

  const Signature& sign(const Op& op) {
    words_.clear();
    depth_ = op.block->depth;
    defined_ = 0;
    spell(op);
    return words_;
  }

 private:
  void spell(const Op& op) {
    const LoopForm& form = op.loop;
    words_.insert(words_.end(), {static_cast<int>(op.code), op.bits, std::ssize(op.name)});
    words_.insert(words_.end(), op.name.begin(), op.name.end());
    if (op.is_warning()) words_.push_back(op.site);  // Unlike a failure, one does not hide the next.
    use(op.operands);
    if (!op.blocks.empty()) {
      words_.insert(words_.end(), {std::ssize(op.blocks), form.collects, form.conditional, form.is_sweep});
    }
    for (const Block* block : op.blocks) {
      define(block->parameters);
      words_.push_back(std::ssize(block->ops));
      for (const Op* inner : block->ops) spell(*inner);
      use(block->yields);
    }
    define(op.results);
  }

  void use(const Values& values) {
    words_.push_back(std::ssize(values));
    for (const Value* value : values)
      words_.push_back(value->block->depth > depth_ ? numbers_[value] : value->id);
  }

  void define(const Values& values) {
    for (const Value* value : values) {
      numbers_.set(value, --defined_);
      words_.push_back(static_cast<int>(value->scalar));
    }
  }

  ValueTable<int> numbers_;
  Signature words_;
  int depth_ = 0;
  int defined_ = 0;
};

}  // namespace

void merge_equal(Module& module) {
  Signer signer(module);
  std::unordered_map<Signature, const Op*, SignatureHash> latest;
  Substitution substitution;
  substitution.apply(*module.main, [&](const Op& op) {
    if (op.code == Code::Output) return false;
    const Op*& earlier = latest[signer.sign(op)];
    if (earlier == nullptr || !earlier->block->encloses(op.block)) {
      earlier = &op;
      return false;
    }
    for (std::size_t k = 0; k < op.results.size(); ++k) substitution.bind(op.results[k], earlier->results[k]);
    return true;
  });
}

}  // namespace bnm::passes
