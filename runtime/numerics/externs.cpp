#include "runtime/numerics/externs.h"

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {

const Extern* find_extern(std::string_view name) {
  for (const auto topic :
       {factorisation_externs(), eigenvalue_externs(), singular_value_externs(), fourier_externs(),
        sorting_externs(), special_function_externs(), tail_probability_externs()}) {
    const auto found = std::ranges::find(topic, name, &Extern::name);
    if (found != topic.end()) return &*found;
  }
  return nullptr;
}

}  // namespace bnm::runtime
