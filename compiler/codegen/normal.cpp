#include "compiler/codegen/normal.h"

#include <llvm/Analysis/VectorUtils.h>

#include <cmath>

#include "compiler/codegen/maths.h"
#include "compiler/support/normal_table.h"
#include "runtime/abi.h"

namespace bnm::codegen {
namespace {

using llvm::Value;

constexpr int kFirstExponent = kExponentBias - kNormalOctaves;

Value* biased_exponent(Writer& w, Value* p) {
  return w.CreateLShr(w.CreateBitCast(p, p->getType()->getWithNewType(w.getInt64Ty())), kFractionBits);
}

// Horner's rule on pairs of terms, which halves the chain of results that wait for each other.
Value* evaluate(Writer& w, Value* p, llvm::function_ref<Value*(int)> term) {
  static_assert(kNormalTerms % 2 == 0);
  Value* square = w.CreateFMul(p, p);
  Value* sum = nullptr;
  for (int k = 0; k < kNormalTerms; k += 2) {
    Value* high = term(k);
    Value* pair = multiply_add(w, high, p, term(k + 1));
    sum = sum == nullptr ? pair : multiply_add(w, sum, square, pair);
  }
  return sum;
}

Value* row_for(Writer& w, Value* p) {
  constexpr const char* kName = "normal_table";
  auto* row_type = llvm::ArrayType::get(w.getDoubleTy(), kNormalTerms);
  llvm::GlobalVariable* table = w.module.getNamedGlobal(kName);
  if (table == nullptr) {
    std::vector<double> terms;
    for (const auto& row : normal_table()) terms.insert(terms.end(), row.begin(), row.end());
    llvm::Constant* contents = llvm::ConstantDataArray::get(w.getContext(), terms);
    table = new llvm::GlobalVariable(w.module, contents->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                     contents, kName);
    table->setAlignment(llvm::Align(runtime::kAlignment));
  }
  return w.CreateGEP(row_type, table, w.CreateSub(biased_exponent(w, p), w.integer(kFirstExponent)));
}

// Each lane loads its terms in pairs, which are then transposed: far quicker than a gather for each term.
Value* from_memory(Writer& w, Value* p) {
  const int width = w.target.vector_width;
  LlvmValues rows;
  for (int lane = 0; lane < width; ++lane) rows.push_back(row_for(w, w.CreateExtractElement(p, lane)));
  return evaluate(w, p, [&](int k) {
    std::array<LlvmValues, 2> pairs;  // Of the even lanes, and of the odd.
    std::vector<int> places;
    for (int lane = 0; lane < width; ++lane) {
      pairs[lane % 2].push_back(w.CreateLoad(llvm::FixedVectorType::get(w.getDoubleTy(), 2),
                                             w.CreateConstGEP1_32(w.getDoubleTy(), rows[lane], k & ~1)));
      places.push_back((lane % 2 * width) + (lane & ~1) + (k % 2));
    }
    const auto join = [&](const LlvmValues& parts) {
      return parts.size() == 1 ? parts.front() : llvm::concatenateVectors(w, parts);
    };
    return w.CreateShuffleVector(join(pairs[0]), join(pairs[1]), places);
  });
}

Value* in_any_octave(Writer& w, Value* p) {
  return by_registers(w, {p}, [&](const LlvmValues& part) {
    return call_shared(w, "normal_from_memory", part,
                       [&](const LlvmValues& given) { return from_memory(w, given[0]); });
  });
}

// Serves the octaves nearest to p = 1.
Value* from_registers(Writer& w, Value* p) {
  Value* exponent = biased_exponent(w, p);
  return evaluate(w, p, [&](int k) {
    RegisterTable terms{};
    for (int row = kNormalOctaves - kRegisterTableSize; row < kNormalOctaves; ++row)
      terms[(kFirstExponent + row) % kRegisterTableSize] = normal_table()[row][k];
    return look_up(w, terms, exponent);
  });
}

}  // namespace

Value* emit_normal_magnitude(Writer& writer, Value* p) {
  if (!p->getType()->isVectorTy()) {
    Value* row = row_for(writer, p);
    return evaluate(writer, p, [&](int k) {
      return writer.CreateLoad(p->getType(), writer.CreateConstGEP1_32(p->getType(), row, k));
    });
  }
  if (!writer.has_avx512()) return in_any_octave(writer, p);
  return inline_or_shared(writer, "normal", {p}, [&](const LlvmValues& given) {
    Value* x = given.front();
    Value* is_far =
        writer.CreateFCmpOLT(x, llvm::ConstantFP::get(x->getType(), std::ldexp(1, -kRegisterTableSize)));
    Value* usual = from_registers(writer, x);
    return writer.unless(writer.any(is_far), usual, [&] { return in_any_octave(writer, x); });
  });
}

}  // namespace bnm::codegen
