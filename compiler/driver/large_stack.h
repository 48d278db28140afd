#pragma once

#include <functional>

namespace bnm::driver {

// Does the work on a thread of its own, and throws what it throws. The compiler recurses as deeply as the
// limits let a program nest, which takes more than the usual stack. While it waits, the caller's thread calls
// `meanwhile` many times a second; that must not throw.
void on_large_stack(const std::function<void()>& work, const std::function<void()>& meanwhile = {});

}  // namespace bnm::driver
