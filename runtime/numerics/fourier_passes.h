// Eight short Fourier transforms at once, one in each lane, by Stockham's algorithm.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace bnm::runtime::fourier {

inline constexpr std::size_t kLanes = 8;
inline constexpr std::size_t kLargestRadix = 61;
using Lanes = double __attribute__((vector_size(kLanes * sizeof(double))));

// std::complex holds no vectors, and tests each product for NaN.
template <typename T>
struct ComplexOf {
  T re, im;

  ComplexOf operator+(const ComplexOf& z) const { return {re + z.re, im + z.im}; }
  ComplexOf operator-(const ComplexOf& z) const { return {re - z.re, im - z.im}; }
  ComplexOf operator*(double x) const { return {re * x, im * x}; }
  template <typename Other>
  ComplexOf operator*(const Other& z) const {
    return {(re * z.re) - (im * z.im), (re * z.im) + (im * z.re)};
  }
  [[nodiscard]] ComplexOf conjugate() const { return {re, -im}; }
  [[nodiscard]] ComplexOf times_minus_i() const { return {im, -re}; }
};
using Complex = ComplexOf<double>;

struct alignas(kLanes * sizeof(double)) Wide : ComplexOf<Lanes> {
  Wide() = default;
  Wide(const ComplexOf<Lanes>& z) : ComplexOf<Lanes>(z) {}  // NOLINT(google-explicit-constructor)
};

// exp(-2 pi i k / n) for k < n, as the product of entries from two tables of about sqrt(n).
class Roots {
 public:
  explicit Roots(std::size_t n) : shift_((std::bit_width(n) + 1) / 2) {
    // Whole quarter turns are taken out first, so that they are exact.
    const auto root = [n](std::size_t k) {
      const long double angle = std::numbers::pi_v<long double> / 2 * (4 * k % n) / n;
      Complex z{static_cast<double>(std::cos(angle)), static_cast<double>(-std::sin(angle))};
      for (std::size_t turn = 0; turn < 4 * k / n % 4; ++turn) z = z.times_minus_i();
      return z;
    };
    for (std::size_t k = 0; k < std::size_t{1} << shift_; ++k) {
      fine_.push_back(root(k));
      coarse_.push_back(root(k << shift_));
    }
  }

  Complex operator[](std::size_t k) const { return coarse_[k >> shift_] * fine_[k & (fine_.size() - 1)]; }

 private:
  std::size_t shift_;
  std::vector<Complex> fine_, coarse_;
};

// The radices of the passes, whose product is less than `length` if it has a prime factor that is too large.
inline std::vector<std::size_t> radices_of(std::size_t length) {
  std::vector<std::size_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (std::size_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return radices;
}

class Passes {
 public:
  explicit Passes(std::size_t length) : length_(length), radices_(radices_of(length)) {
    const Roots roots(length);
    for (std::size_t k = 0; k < length; ++k) roots_.push_back(roots[k]);
  }

  // Overwrites both arrays, and gives the one that holds the result.
  Wide* transform(Wide* in, Wide* spare) const {
    std::size_t stride = 1;
    for (const std::size_t radix : radices_) {
      if (radix == 4) {
        split<4>(radix, stride, in, spare);
      } else if (radix == 2) {
        split<2>(radix, stride, in, spare);
      } else if (radix == 3) {
        split<3>(radix, stride, in, spare);
      } else if (radix == 5) {
        split<5>(radix, stride, in, spare);
      } else {
        split<0>(radix, stride, in, spare);
      }
      std::swap(in, spare);
      stride *= radix;
    }
    return in;
  }

 private:
  // `stride` interleaved transforms become `radix` times as many, each that much shorter. Known is the radix,
  // or 0 for any odd one.
  template <std::size_t Known>
  void split(std::size_t any, std::size_t stride, const Wide* __restrict in, Wide* __restrict out) const {
    const std::size_t radix = Known > 0 ? Known : any;
    const std::size_t part = length_ / radix;
    for (std::size_t start = 0; start < part; start += stride) {
      for (std::size_t q = 0; q < stride; ++q) {
        const auto x = [&](std::size_t j) -> const Wide& { return in[start + q + (j * part)]; };
        const auto put = [&](std::size_t k, const ComplexOf<Lanes>& y) {
          out[(radix * start) + q + (k * stride)] = k == 0 || start == 0 ? y : y * roots_[k * start];
        };
        if constexpr (Known == 2) {
          put(0, x(0) + x(1));
          put(1, x(0) - x(1));
        } else if constexpr (Known == 4) {
          const auto even = x(0) + x(2);
          const auto odd = x(1) + x(3);
          const auto even_gap = x(0) - x(2);
          const auto odd_gap = (x(1) - x(3)).times_minus_i();
          put(0, even + odd);
          put(1, even_gap + odd_gap);
          put(2, even - odd);
          put(3, even_gap - odd_gap);
        } else {
          odd_butterfly(radix, x, put);
        }
      }
    }
  }

  // Points j and radix - j have conjugate roots, and so have results k and radix - k.
  void odd_butterfly(std::size_t radix, const auto& x, const auto& put) const {
    const std::size_t part = length_ / radix;
    ComplexOf<Lanes> total = x(0);
#pragma GCC unroll 2
    for (std::size_t k = 1; k <= radix / 2; ++k) {
      ComplexOf<Lanes> cosines = x(0);
      ComplexOf<Lanes> sines{};
      std::size_t turn = 0;
#pragma GCC unroll 2
      for (std::size_t j = 1; j <= radix / 2; ++j) {
        turn += turn + k < radix ? k : k - radix;
        cosines = cosines + (x(j) + x(radix - j)) * roots_[turn * part].re;
        sines = sines + (x(j) - x(radix - j)) * roots_[turn * part].im;
      }
      total = total + (x(k) + x(radix - k));
      put(k, cosines - sines.times_minus_i());
      put(radix - k, cosines + sines.times_minus_i());
    }
    put(0, total);
  }

  std::size_t length_;
  std::vector<std::size_t> radices_;
  std::vector<Complex> roots_;
};

}  // namespace bnm::runtime::fourier
