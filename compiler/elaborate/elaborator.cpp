#include "compiler/elaborate/elaborator.h"

#include <cstdlib>

#include "compiler/support/hash.h"

namespace bnm::elaborate {
namespace {

// Tells the site how to print these, and gives their data.
ir::Values show_at(ir::Site& site, const std::vector<Tensor>& shown) {
  ir::Values values;
  for (const Tensor& value : shown) {
    const Unit unit = value.unit ? *value.unit : Unit{value.dimension.symbol()};
    site.shown.push_back(
        {value.data->scalar, static_cast<double>(unit.scale), unit.text, value.kind == Kind::String});
    values.push_back(value.data);
  }
  return values;
}

}  // namespace

Elaborator::Elaborator(Library& files, const Settings& chosen, Program& made, Domains added)
    : library(files),
      settings(chosen),
      program(made),
      domains(std::move(added)),
      ir(made.module),
      root_key(ir.input(add_input(std::vector{static_cast<std::int64_t>(mix(chosen.seed, 1))}),
                        ir::Scalar::Int, {})),
      context{.stream = {root_key}, .frame = std::make_shared<Frame>(Frame{.block = made.module.main})} {}

Diagnostic Elaborator::diagnostic(std::string_view code, std::string message, std::string hint) const {
  Diagnostic found{std::string(code), context.blame, std::move(message), std::move(hint)};
  if (context.in_user_code || context.library_call.empty()) return found;
  if (!context.library_call.starts_with('_'))
    found.note = fmt::format("inside the standard library's `{}`", context.library_call);
  if (std::getenv("BNM_TRACE") != nullptr && last_library_span.source != nullptr) {
    found.note += fmt::format(", near {}:{}:{}", last_library_span.source->path.string(),
                              last_library_span.line, last_library_span.column);
  }
  return found;
}

void Elaborator::fail(std::string_view code, std::string message, std::string hint,
                      std::vector<Label> labels) const {
  Diagnostic found = diagnostic(code, std::move(message), std::move(hint));
  found.labels = std::move(labels);
  throw CompileError(std::move(found));
}

void Elaborator::check(ir::Value* holds, std::string_view code, std::string_view message,
                       std::string_view hint, const std::vector<Tensor>& shown) {
  if (ir::constant_bool(holds) == true) return;
  ir::Site site{diagnostic(code, std::string(message), std::string(hint))};
  const ir::Values values = show_at(site, shown);
  const Saved outer(ir.site, add_site(std::move(site)));
  ir.check(holds, values);
}

void Elaborator::warn(ir::Value* holds, std::string_view message, std::string_view hint,
                      const std::vector<Tensor>& shown) {
  ir::Site site{diagnostic("doubtful", std::string(message), std::string(hint))};
  site.diagnostic.severity = "warning";
  const ir::Values values = show_at(site, shown);
  const Saved outer(ir.site, add_site(std::move(site)));
  ir.warn(holds, values);
}

bool Elaborator::is_unconditional() const {
  for (const ir::Block* block = ir.block(); block != nullptr; block = block->parent) {
    if (block->role == ir::Block::Role::Branch) return false;
  }
  return true;
}

std::optional<std::int64_t> Elaborator::known_size(const ir::Value* size) const {
  const auto loaded = data_sizes.find(size);
  return loaded != data_sizes.end() ? loaded->second : ir::constant_int(size);
}

int Elaborator::add_site(ir::Site site) {
  program.module.sites.push_back(std::move(site));
  return static_cast<int>(program.module.sites.size()) - 1;
}

int Elaborator::add_input(InputData data) {
  program.inputs.push_back(std::move(data));
  return static_cast<int>(program.inputs.size()) - 1;
}

std::int64_t Elaborator::add_origin(Origin origin) {
  const auto same = std::ranges::find_if(program.origins, [&](const Origin& other) {
    return other.file == origin.file && other.text == origin.text && other.shape == origin.shape;
  });
  if (same != program.origins.end()) return same - program.origins.begin();
  if (std::ssize(program.origins) >= Missing::kOrigins) {
    fail("limit", fmt::format("more than {} columns are read from files", Missing::kOrigins),
         "read them as one matrix");
  }
  program.origins.push_back(std::move(origin));
  return std::ssize(program.origins) - 1;
}

Elaborator::At::At(Elaborator& e, Span span)
    : blame_(e.context.blame), in_user_code_(e.context.in_user_code, span.in_user_code()), site_(e.ir.site) {
  if (!span.in_user_code()) {
    e.last_library_span = span;
    return;
  }
  e.context.blame = span;
  std::vector<ir::Site>& sites = e.program.module.sites;
  const auto [entry, is_new] = e.sites_.emplace(std::tuple(span.source, span.line, span.column, span.length),
                                                static_cast<int>(sites.size()));
  if (is_new) sites.push_back({{.span = span}});
  e.ir.site = entry->second;
}

Stream stream_for_turn(Elaborator& e, ir::Value* turn) {
  const Stream& stream = e.context.stream;
  ir::Value* loop_key =
      e.ir.apply(ir::Code::Xor, {stream.key, e.ir.integer(static_cast<std::int64_t>(stream.path))});
  return {e.ir.apply(ir::Code::Mix, {loop_key, turn})};
}

}  // namespace bnm::elaborate
