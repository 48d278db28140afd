// Each loop is run at every vector width, with and without lanes and threads, against the same loop in C++.
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <numeric>

#include "tests/unit/ir_program.h"

namespace bnm::testing {
namespace {

using enum ir::Code;
using ir::LoopForm;
using ir::LoopYields;
using std::int64_t;
namespace fs = std::filesystem;

void for_each_form(const std::function<void(Program&, LoopForm)>& build,
                   const std::function<void(const Outcome&)>& check) {
  for (const codegen::Target& target : runnable_targets()) {
    for (const LoopForm form : {LoopForm{}, LoopForm{.lanes = target.vector_width},
                                LoopForm{.is_sweep = true, .lanes = 2 * target.vector_width, .threads = true},
                                LoopForm{.is_sweep = true, .threads = true}}) {
      CAPTURE(target.cpu, form.lanes, form.threads);
      Program program;
      build(program, form);
      check(program.run(target, 3));
    }
  }
}

void expect(const std::vector<Bits>& outputs, const std::function<void(Program&, LoopForm)>& build) {
  for_each_form(build, [&](const Outcome& outcome) {
    REQUIRE_FALSE(outcome.failure);
    REQUIRE(outcome.outputs == outputs);
  });
}

Bits table(int64_t count, const std::function<int64_t(int64_t)>& element) {
  Bits values;
  for (int64_t i = 0; i < count; ++i) values.push_back(element(i));
  return values;
}

Value* zeros(Program& p, Value* count) {
  return p.map(count, {}, [&](Value*) { return p.b.integer(0); });
}

Value* incremented(Program& p, Value* counts, Value* place) {
  return p.b.update(counts, p(Add, p.b.index(counts, place), 1), {place});
}

Value* sum_of(Program& p, Value* count, LoopForm form, const std::function<Value*(Value*)>& term,
              Value* zero) {
  return p.loop(
      count, {zero}, form, [&](Value* i, const Values& sum) { return LoopYields{{p(Add, sum[0], term(i))}}; },
      [&](const Values& both) { return Values{p(Add, both[0], both[1])}; })[0];
}

TEST_CASE("maps and folds cover every length around the lane count", "[codegen]") {
  const int64_t n = GENERATE(0, 1, 15, 16, 17, 100);
  const Bits data = table(n, [](int64_t i) { return i * i; });
  expect({table(n, [&](int64_t i) { return data[n - 1 - i] + data[i]; }),
          table(n, [](int64_t i) { return i < 3; }),
          {std::reduce(data.begin(), data.end())}},
         [&](Program& p, LoopForm form) {
           Value* x = p.array(data);
           Value* count = x->shape[0];
           p.show({p.map(count, form,
                         [&](Value* i) {
                           return p(Add, p.b.index(x, p(Subtract, p(Subtract, count, 1), i)),
                                    p.b.index(x, i));
                         }),
                   p.map(count, form, [&](Value* i) { return p(Less, i, 3); }),
                   sum_of(p, count, form, [&](Value* i) { return p.b.index(x, i); }, p.b.integer(0))});
         });
}

TEST_CASE("lanes leave a while loop at different turns", "[codegen]") {
  const auto collatz = [](int64_t i) {
    int64_t steps = 0;
    for (int64_t x = i + 1; x != 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
    return steps;
  };
  expect({table(45, collatz)}, [](Program& p, LoopForm form) {
    p.show({p.map(p.size(45), form, [&](Value* i) {
      return p.loop(p.b.integer(ir::kUnbounded), {p(NotEqual, i, 0), p(Add, i, 1), p.b.integer(0)},
                    {.conditional = true}, [&](Value* turn, const Values& c) {
                      Value* next = p.branch(
                          p(Equal, p(Modulo, c[1], 2), 0), [&] { return Values{p(FloorDivide, c[1], 2)}; },
                          [&] { return Values{p(Add, p(Multiply, c[1], 3), 1)}; })[0];
                      return LoopYields{{p(NotEqual, next, 1), next, p(Add, turn, 1)}};
                    })[2];
    })});
  });
}

TEST_CASE("private arrays change only in the lanes that update them", "[codegen]") {
  Bits counts(21 * 5);
  for (int64_t i = 0; i < 21; ++i) {
    for (int64_t j = 0; j < i; ++j) counts[i * 5 + (i * j) % 5] += (i + j) % 3 != 0 ? 1 : 0;
  }
  expect({counts}, [](Program& p, LoopForm form) {
    Value* bins = p.size(5);
    p.show({p.map(p.size(21), form, [&](Value* i) {
      return p.loop(i, {zeros(p, bins)}, {}, [&](Value* j, const Values& c) {
        return LoopYields{p.branch(
            p(Equal, p(Modulo, p(Add, i, j), 3), 0), [&] { return c; },
            [&] { return Values{incremented(p, c[0], p(Modulo, p(Multiply, i, j), 5))}; })};
      })[0];
    })});
  });
}

TEST_CASE("lanes choose between a shared row and an array of their own", "[codegen]") {
  const Bits data = table(12, [](int64_t k) { return 100 + k; });
  expect({table(19 * 3, [&](int64_t k) { return k / 3 < 4 ? data[k] : (k / 3) * (k % 3); })},
         [&](Program& p, LoopForm form) {
           Value* three = p.b.integer(3);
           Value* rows = p.b.reshape(p.array(data), {p.b.integer(4), three});
           p.show({p.map(p.size(19), form, [&](Value* i) {
             return p.branch(
                 p(Less, i, 4), [&] { return Values{p.b.index(rows, i)}; },
                 [&] { return Values{p.map(three, {}, [&](Value* j) { return p(Multiply, i, j); })}; })[0];
           })});
         });
}

TEST_CASE("a fold with an array carry counts repeated indices", "[codegen]") {
  Bits counts(7);
  for (int64_t i = 0; i < 1003; ++i) ++counts[i * i % 7];
  expect({counts, {1003}}, [](Program& p, LoopForm form) {
    Value* bins = p.size(7);
    p.show(p.loop(
        p.size(1003), {zeros(p, bins), p.b.integer(0)}, form,
        [&](Value* i, const Values& c) {
          return LoopYields{{incremented(p, c[0], p(Modulo, p(Multiply, i, i), 7)), p(Add, c[1], 1)}};
        },
        [&](const Values& both) {
          return Values{
              p.map(bins, {}, [&](Value* k) { return p(Add, p.b.index(both[0], k), p.b.index(both[2], k)); }),
              p(Add, both[1], both[3])};
        }));
  });
}

TEST_CASE("a carry is overwritten only where its old elements are no longer read", "[codegen]") {
  const int shift = GENERATE(0, 1);
  const bool across_rows = GENERATE(false, true);
  constexpr int kSide = 9;
  Bits state = table(kSide * kSide, [](int64_t k) { return k; });
  for (int step = 0; step < 3; ++step) {
    state = table(kSide * kSide, [&](int64_t k) {
      const int64_t row = k / kSide, column = k % kSide;
      return state[k] + (across_rows ? state[(row + shift) % kSide * kSide + column]
                                     : state[row * kSide + (column + shift) % kSide]);
    });
  }
  expect({state}, [&](Program& p, LoopForm form) {
    Value* side = p.size(kSide);
    const auto grid = [&](const std::function<Value*(Value*, Value*)>& element) {
      return p.map(side, form,
                   [&](Value* i) { return p.map(side, {}, [&](Value* j) { return element(i, j); }); });
    };
    const auto moved = [&](Value* i, bool moves) {
      return moves && shift > 0 ? p(Modulo, p(Add, i, shift), kSide) : i;
    };
    Value* first = grid([&](Value* i, Value* j) { return p(Add, p(Multiply, i, kSide), j); });
    p.show(p.loop(p.size(3), {first}, {}, [&](Value*, const Values& c) {
      return LoopYields{{p.map(side, form, [&](Value* i) {
        Value* own = p.b.index(c[0], i);
        Value* other = p.b.index(c[0], moved(i, across_rows));
        return p.map(side, {}, [&](Value* j) {
          return p(Add, p.b.index(own, j), p.b.index(other, moved(j, !across_rows)));
        });
      })}};
    }));
  });
}

TEST_CASE("a map replaces only an array that nothing else will read", "[codegen]") {
  const auto total = [](int64_t i) { return 2 * (6 * i + 15) + 6 + 3 * (6 * i + 15) + 2 * (i + 5); };
  expect({table(21, total)}, [](Program& p, LoopForm form) {
    Value* six = p.size(6);
    p.show({p.map(p.size(21), form, [&](Value* i) {
      const auto each = [&](Value* array, ir::Code code, int by) {
        return p.map(six, {}, [&](Value* j) { return p(code, p.b.index(array, j), by); });
      };
      Value* first = p.map(six, {}, [&](Value* j) { return p(Add, i, j); });
      Value* doubled = each(first, Multiply, 2);
      Value* tripled = each(first, Multiply, 3);
      Value* raised = each(doubled, Add, 1);
      Value* last = p.b.index(doubled, p.b.integer(5));
      const auto term = [&](Value* j) { return p(Add, p.b.index(raised, j), p.b.index(tripled, j)); };
      return p(Add, sum_of(p, six, {}, term, p.b.integer(0)), last);
    })});
  });
}

TEST_CASE("appended arrays keep the order of their turns", "[codegen]") {
  Bits joined;
  for (int64_t i = 0; i < 3000; ++i) joined.insert(joined.end(), i % 4, i);
  expect({joined}, [](Program& p, LoopForm form) {
    form.lanes = 1;
    p.show({p.loop(p.size(3000), {}, form, [&](Value* i, const Values&) {
      return LoopYields{{}, {}, {p.map(p(Modulo, i, 4), {}, [&](Value*) { return i; })}};
    })[0]});
  });
}

TEST_CASE("products and externs take a different array in each lane", "[codegen]") {
  for_each_form(
      [](Program& p, LoopForm form) {
        const auto row = [&](double a, double b) {
          return p.b.pack(Scalar::Real, {p.b.real(a), p.b.real(b)});
        };
        Value* matrix = p.b.pack(Scalar::Real, {row(1, 2), row(-3, 40)});
        p.show({p.map(p.size(19), form, [&](Value* i) {
          Value* product = p.b.product(matrix, p.b.pack(Scalar::Real, {p(ToReal, i), p.b.real(1)}));
          return p.b.call("sort_order", {product}, Scalar::Int, product->shape);
        })});
      },
      [](const Outcome& outcome) {
        REQUIRE(outcome.outputs[0] ==
                table(38, [](int64_t k) { return k / 2 + 2 < 40 - 3 * (k / 2) ? k % 2 : 1 - k % 2; }));
      });
}

TEST_CASE("the first turn that fails a check is the one reported", "[codegen]") {
  const int64_t n = GENERATE(37, 5000);
  for_each_form(
      [&](Program& p, LoopForm form) {
        p.module.sites.resize(8);
        p.b.site = 7;
        p.show({p.map(p.size(n), form, [&](Value* i) {
          p.b.check(p(Less, i, 37), {p(ToReal, i), p(Less, i, 100), p.b.integer(5)});
          return i;
        })});
      },
      [&](const Outcome& outcome) {
        REQUIRE(outcome.failure.has_value() == (n > 37));
        if (!outcome.failure) return;
        CHECK(outcome.failure->site == 7);
        CHECK(outcome.failure->shown == Bits{std::bit_cast<int64_t>(37.0), 1, 5});
      });
}

TEST_CASE("an array that cannot fit is a failure", "[codegen]") {
  const int64_t side = GENERATE(int64_t{1} << 24, int64_t{1} << 32);
  Program p;
  Value* count = p.size(side);
  p.show({p.map(count, {}, [&](Value*) { return zeros(p, count); })});
  const Outcome outcome = p.run(codegen::find_target(""));
  REQUIRE(outcome.failure);
  CHECK(outcome.failure->kind == runtime::Failure::Kind::Memory);
  CHECK(std::bit_cast<double>(outcome.failure->shown[0]) ==
        8.0 * static_cast<double>(side) * static_cast<double>(side));
}

TEST_CASE("the arrays of one turn are freed for the next", "[codegen]") {
  Program p;
  Value* large = p.size(int64_t{1} << 24);  // 128 MiB, and 128 TiB over all turns.
  const auto term = [&](Value* i) {
    return p.b.index(p.b.update(p.b.undefined(Scalar::Int, {large}), i, {p.size(0)}), p.size(0));
  };
  constexpr int64_t kTurns = 1 << 20;
  p.show({sum_of(p, p.size(kTurns), {}, term, p.b.integer(0))});
  CHECK(p.run(codegen::find_target("")).outputs == std::vector<Bits>{{kTurns * (kTurns - 1) / 2}});
}

TEST_CASE("nested folds round in the same way on any number of threads", "[codegen]") {
  const codegen::Target target = codegen::find_target("");
  Program p;
  Value* count = p.size(30011);
  const auto inner = [&](Value* i) {
    return sum_of(
        p, count, {.lanes = target.vector_width, .threads = true},
        [&](Value* j) { return p(ToUniform, p(Mix, i, j)); }, p.b.real(0));
  };
  p.show({sum_of(p, p.size(37), {.is_sweep = true, .threads = true}, inner, p.b.real(0))});
  const codegen::Executable executable = codegen::compile(p.module, target, std::nullopt);
  const Outcome alone = p.run(executable, 1);
  CHECK(std::abs(alone.reals(0)[0] / (37 * 30011) - 0.5) < 0.002);
  for (const int threads : {2, 3, 7}) CHECK(p.run(executable, threads).outputs == alone.outputs);
}

TEST_CASE("the cache gives back only what it was given", "[codegen]") {
  const fs::path folder = fs::temp_directory_path() / ("bnm_cache_test_" + std::to_string(getpid()));
  const auto is_cached = [&](int answer, const char* cpu = "", const char* within = "objects") {
    Program p;
    p.show({p.b.integer(answer)});
    const codegen::Executable executable =
        codegen::compile(p.module, codegen::find_target(cpu), folder / within);
    CHECK(p.run(executable).outputs == std::vector<Bits>{{answer}});
    return executable.was_cached;
  };
  CHECK_FALSE(is_cached(1));
  CHECK(is_cached(1));
  const fs::path entry = fs::directory_iterator(folder / "objects")->path();
  CHECK_FALSE(is_cached(2));
  CHECK_FALSE(is_cached(1, "x86-64"));

  std::fstream(entry).seekp(200).write("damage", 6);
  CHECK_FALSE(is_cached(1));
  fs::resize_file(entry, 10);
  CHECK_FALSE(is_cached(1));
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(is_cached(1));
  CHECK(is_cached(1));

  std::ofstream(folder / "file") << "not a folder";
  CHECK_FALSE(is_cached(1, "", "file"));
  fs::remove_all(folder);
}

TEST_CASE("processors are found by name", "[codegen]") {
  CHECK(codegen::find_target("x86-64").vector_width == 2);
  CHECK(codegen::find_target("x86-64-v3").vector_width == 4);
  CHECK(codegen::find_target("x86-64-v4").vector_width == 8);
  CHECK(runnable_targets().back().vector_width == codegen::find_target("native").vector_width);
  CHECK(codegen::find_target("haswell").vector_width == 4);
  CHECK(codegen::find_target("znver3").vector_width == 4);
  CHECK(codegen::find_target("skylake-avx512").vector_width == 8);
  try {
    codegen::find_target("haswel");
    FAIL("an unknown name was accepted");
  } catch (const CompileError& error) {
    CHECK_THAT(error.diagnostic.hint, Catch::Matchers::ContainsSubstring("haswell"));
  }
}

}  // namespace
}  // namespace bnm::testing
