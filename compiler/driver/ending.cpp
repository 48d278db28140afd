#include "compiler/driver/ending.h"

#include <system_error>

namespace bnm::driver {

Ending ending_by_exception() {
  const auto failed = [](Diagnostic failure) { return Ending{Status::RunFailed, std::move(failure)}; };
  try {
    throw;
  } catch (const CompileError& error) {
    return {Status::BadProgram, error.diagnostic};
  } catch (const std::bad_alloc&) {
    return failed(
        {"memory", {}, "bnmc ran out of memory", "make the program, its data or its reports smaller"});
  } catch (const std::system_error& error) {
    return failed({"system", {}, error.what()});
  } catch (const std::exception& error) {
    return failed(
        {"internal", {}, error.what(), "this is a fault in bnmc; please report it with the program"});
  }
}

}  // namespace bnm::driver
