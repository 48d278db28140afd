#pragma once

namespace bnm {

// One lambda for each alternative of a std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace bnm
