#pragma once

#include <utility>

namespace bnm {

// Puts a variable back as it was when the scope ends.
template <class T>
class Saved {
 public:
  explicit Saved(T& variable) : variable_(variable), before_(variable) {}
  Saved(T& variable, std::type_identity_t<T> meanwhile)
      : variable_(variable), before_(std::exchange(variable, std::move(meanwhile))) {}
  ~Saved() { variable_ = std::move(before_); }
  Saved(const Saved&) = delete;
  Saved& operator=(const Saved&) = delete;

 private:
  T& variable_;
  T before_;
};

}  // namespace bnm
