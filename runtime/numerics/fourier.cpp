// The discrete Fourier transform X[k] = sum over j of x[j] exp(-2 pi i j k / N), for any N.
#include <array>
#include <bit>
#include <complex>
#include <numbers>
#include <optional>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

using Signal = std::vector<std::complex<double>>;

// Eigen's FFT costs N p for each prime factor p of N.
bool has_large_factor(std::size_t length) {
  constexpr std::size_t kLargestCheapFactor = 31;
  for (std::size_t factor = 2; factor <= kLargestCheapFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// A length with a large factor goes through Bluestein's identity j k = (j^2 + k^2 - (k - j)^2) / 2. With the
// chirp w[j] = exp(-pi i j^2 / N), X = w (x w convolved with conj w), and a convolution can be padded.
class Plan {
 public:
  explicit Plan(std::size_t length) : length_(length) {
    if (!has_large_factor(length)) return;
    Signal filter(std::bit_ceil(2 * length - 1));
    // The square is kept modulo the chirp's period, 2 N, so that the angle stays accurate.
    for (std::size_t j = 0, square = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
      const double angle = std::numbers::pi * static_cast<double>(square) / static_cast<double>(length);
      chirp_.push_back(std::polar(1.0, -angle));
      filter[j] = filter[(filter.size() - j) % filter.size()] = std::conj(chirp_[j]);
    }
    fft_.fwd(filter_spectrum_, filter);
  }

  std::size_t length() const { return length_; }

  Signal transform(Signal signal) {
    if (length_ == 1) return signal;  // Eigen's FFT needs two points.
    Signal spectrum;
    if (chirp_.empty()) {
      fft_.fwd(spectrum, signal);
      return spectrum;
    }
    multiply_by(chirp_, signal);
    signal.resize(filter_spectrum_.size());
    fft_.fwd(spectrum, signal);
    multiply_by(filter_spectrum_, spectrum);
    fft_.inv(signal, spectrum);
    signal.resize(length_);
    multiply_by(chirp_, signal);
    return signal;
  }

 private:
  static void multiply_by(const Signal& factors, Signal& signal) {
    for (std::size_t j = 0; j < factors.size(); ++j) signal[j] *= factors[j];
  }

  std::size_t length_;
  Eigen::FFT<double> fft_;
  Signal chirp_;
  Signal filter_spectrum_;
};

bool fourier_transform(const Operand* arguments, const Operand& result) {
  const auto length = static_cast<std::size_t>(result.shape[1]);
  // A loop over trials asks for the same length again, and planning costs more than a transform.
  thread_local std::optional<Plan> plan;
  if (!plan || plan->length() != length) plan.emplace(length);

  const auto* in = static_cast<const double*>(arguments[0].data);
  Signal signal(length);
  for (std::size_t j = 0; j < length; ++j) signal[j] = {in[j], in[length + j]};
  const Signal spectrum = plan->transform(std::move(signal));
  auto* out = static_cast<double*>(result.data);
  for (std::size_t k = 0; k < length; ++k) {
    out[k] = spectrum[k].real();
    out[length + k] = spectrum[k].imag();
  }
  return true;
}

constexpr std::array kExterns{
    Extern{"fourier_transform", "(real[2, N]) -> real[2, N]", nan_on_failure<2, fourier_transform>},
};

}  // namespace

std::span<const Extern> fourier_externs() { return kExterns; }

}  // namespace bnm::runtime
