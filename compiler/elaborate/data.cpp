#include "compiler/elaborate/data.h"

#include <bit>
#include <chrono>
#include <cmath>

#include "compiler/elaborate/annotations.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/feeds.h"
#include "compiler/elaborate/globals.h"
#include "compiler/elaborate/operators.h"
#include "compiler/elaborate/stated_units.h"
#include "runtime/io/data.h"

namespace bnm::elaborate {
namespace {

struct Wanted {
  std::string name;
  ElementType element;
  std::vector<const ast::Expr*> sizes;
};

Wanted want(Elaborator& e, const std::string& name, const ast::Type& type,
            const std::vector<ast::ExprPtr>& leading) {
  if (!type.fields.empty())
    e.fail("type-mismatch", "a `data` type cannot nest records", "name each column directly");
  Wanted wanted{name, element_type(type)};
  for (const auto* sizes : {&leading, &type.sizes}) {
    for (const ast::ExprPtr& size : *sizes) wanted.sizes.push_back(size.get());
  }
  return wanted;
}

bool is_in_si(const Unit* unit) { return unit == nullptr || unit->scale == 1; }

class Loader {
 public:
  Loader(Elaborator& e, const DataSource& source, Scope& scope, DataFeed& feed)
      : e_(e), path_(source.path), arrays_(source.arrays.get()), scope_(scope), feed_(feed) {}

  Value load(const std::string& name, const ast::Type& type) {
    std::vector<Wanted> wanted;
    for (const ast::Type::Field& field : type.fields)
      wanted.push_back(want(e_, field.name, field.type, type.sizes));
    if (type.fields.empty()) wanted.push_back(want(e_, name, type, {}));
    std::vector<io::Field> fields = read(wanted, !type.fields.empty());
    Record record;
    for (std::size_t k = 0; k < wanted.size(); ++k)
      record.set(wanted[k].name, as_input(wanted[k], std::move(fields[k])));
    return type.fields.empty() ? record.fields[0].value : record;
  }

 private:
  std::vector<io::Field> read(const std::vector<Wanted>& wanted, bool is_record) {
    constexpr std::array kElements{io::Element::Bool, io::Element::Int, io::Element::Real,
                                   io::Element::String};
    io::DataRequest request{path_, is_record};
    for (const Wanted& field : wanted) {
      request.fields.push_back({field.name, kElements[static_cast<std::size_t>(field.element.kind)],
                                static_cast<int>(field.sizes.size()), is_in_si(field.element.unit.get())});
    }
    feed_.request = request;
    request.opened = arrays_;
    try {
      return io::read_data(request);
    } catch (const io::DataError& error) {
      e_.fail(kDataError, error.what(), error.hint);
    }
  }

  ir::Value* bind_size(const Wanted& wanted, std::size_t axis, std::int64_t actual) {
    const ast::Expr& written = *wanted.sizes[axis];
    const auto* name = written.as<ast::Name>();
    const std::optional<Global> global =
        name != nullptr ? Library::find_own(*scope_.file, name->name) : std::nullopt;
    const bool is_new = global && is_in_progress(e_, *global) && !scope_.find(name->name);
    ir::Value* declared = is_new ? nullptr : as_int(e_, evaluate(e_, written, scope_), "a size");
    const std::string fault = fmt::format("{}: `{}` has {{}} elements along axis {}, but `{}` is {{}}", "{}",
                                          wanted.name, axis, written.span.text());
    constexpr std::string_view kHint = "check the file, or give this size another name";
    const Elaborator::At at(e_, written.span);
    if (const std::int64_t known = is_new ? -1 : e_.known_size(declared).value_or(-1); known >= 0) {
      if (known == actual) return note_axis(declared, false);
      e_.fail(kDataError, fmt::format(fmt::runtime(fault), path_.string(), actual, known),
              std::string(kHint));
    }
    const int slot = e_.add_input(std::vector{actual});
    ir::Value* size = e_.ir.input(slot, ir::Scalar::Int, {}, true);
    if (e_.settings.feeds != nullptr) e_.settings.feeds->size_slots[size] = slot;
    e_.data_sizes[size] = actual;
    if (is_new) {
      scope_ = scope_.with(name->name, plain(size));
    } else {
      e_.check(e_.ir.apply(ir::Code::Equal, {size, declared}), kDataError, fault, kHint,
               {make_string(e_, path_.string()), plain(size), plain(declared)});
    }
    return note_axis(size, true);
  }

  ir::Value* note_axis(ir::Value* size, bool sets_slot) {
    FieldFeed::Axis& axis = feed_.fields.back().axes.emplace_back(std::nullopt, sets_slot);
    const Feeds* feeds = e_.settings.feeds;
    if (feeds != nullptr && feeds->size_slots.contains(size)) axis.slot = feeds->size_slots.at(size);
    return size;
  }

  void require_stated_unit(const Wanted& wanted, const io::Field& field) {
    const std::optional<Unit> stated = parse_stated_unit(field.unit);
    const Unit* declared = wanted.element.unit.get();
    if (!stated || declared == nullptr) return;
    const bool has_its_scale = std::abs((stated->scale / declared->scale) - 1) < 1e-12;
    if (stated->dimension == declared->dimension ? has_its_scale : field.is_unit_from_name) return;
    e_.fail(
        kDataError,
        fmt::format("{}: the file says that `{}` is in {}, but it is declared in {}", path_.string(),
                    wanted.name, field.unit, declared->text),
        "declare it in the file's unit; if the file is wrong, read it as `real` and multiply by the unit");
  }

  Tensor as_input(const Wanted& wanted, io::Field field) {
    require_stated_unit(wanted, field);
    FieldFeed& feed = feed_.fields.emplace_back();
    ir::Values shape;
    for (std::size_t axis = 0; axis < wanted.sizes.size(); ++axis)
      shape.push_back(bind_size(wanted, axis, field.shape[axis]));
    const std::shared_ptr<const Unit>& unit = wanted.element.unit;
    // A bool has no room for a missing value, so it is read as an int.
    const Kind kind = wanted.element.kind == Kind::Bool ? Kind::Int : wanted.element.kind;
    const bool has_missing = !field.missing.empty();
    const std::int64_t origin = e_.add_origin({path_.string(), field.label, field.shape});
    const int slot = e_.add_input({});
    feed = {slot, unit, origin, has_missing, feed.axes, field.shape};
    feed.stated_unit = field.unit;
    feed.loan = field.loan;
    if (kind == Kind::String && e_.settings.feeds != nullptr) feed.strings = field;
    e_.finishers.emplace_back(
        [&program = e_.program, slot, origin, unit, field = std::move(field)]() mutable {
          program.inputs[slot] = encode(program, std::move(field), unit.get(), origin);
        });
    const Tensor input{e_.ir.input(slot, storage_of(kind), shape),
                       kind,
                       unit ? unit->dimension : Dimension{},
                       false,
                       has_missing,
                       unit,
                       unit != nullptr};
    if (wanted.element.kind != Kind::Bool || has_missing) return input;
    return *apply_binary(e_, ast::Operator::NotEqual, {input}, {plain(e_.ir.integer(0))}).tensor();
  }

  Elaborator& e_;
  std::filesystem::path path_;
  io::DataFile* arrays_;
  Scope& scope_;
  DataFeed& feed_;
};

Value load(Elaborator& e, const ast::Statement& statement, const ast::Type& type, const DataSource& source,
           bool is_own, Scope& scope) {
  const auto start = std::chrono::steady_clock::now();
  DataFeed feed{.name = statement.name, .stamp = Stamp(source)};
  if (is_own) feed.own_path = source.path;
  Value value = Loader(e, source, scope, feed).load(statement.name, type);
  if (e.settings.feeds != nullptr) e.settings.feeds->data.push_back(std::move(feed));
  e.program.data_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return value;
}

}  // namespace

InputData encode(Program& program, io::Field field, const Unit* unit, std::int64_t origin) {
  if (auto* reals = std::get_if<std::vector<double>>(&field.values)) {
    if (!is_in_si(unit))
      std::ranges::transform(*reals, reals->begin(), [&](double x) { return unit->to_si(x); });
    for (const std::int64_t at : field.missing)
      (*reals)[at] = std::bit_cast<double>(Missing{origin, at}.encode(ir::Scalar::Real));
    return std::move(*reals);
  }
  std::vector<std::int64_t> ints;
  if (const auto* strings = std::get_if<std::vector<std::string>>(&field.values)) {
    for (const std::string& text : *strings) ints.push_back(program.intern(text));
  } else {
    ints = std::move(std::get<std::vector<std::int64_t>>(field.values));
  }
  for (const std::int64_t at : field.missing) ints[at] = Missing{origin, at}.encode(ir::Scalar::Int);
  return ints;
}

Value evaluate_data(Elaborator& e, const ast::Statement& statement, Scope& scope) {
  const ast::Definition& definition = *statement.as<ast::Definition>();
  if (!definition.type) {
    e.fail("syntax", "a `data` line needs a type, which names what to read",
           fmt::format("write `data {}: {{rt: ms[N], choice: int[N]}} = ...`", statement.name));
  }
  if (const auto given = e.settings.data.find(statement.name); given != e.settings.data.end()) {
    const Feeds* feeds = e.settings.feeds;
    const DataSource source =
        feeds != nullptr ? feeds->first.data.at(statement.name) : DataSource{given->second};
    return load(e, statement, *definition.type, source, false, scope);
  }
  const Value value = evaluate(e, *definition.value, scope);
  const Elaborator::At at(e, definition.value->span);
  const Tensor* text = value.tensor();
  if (text == nullptr || text->kind != Kind::String || text->rank() > 0) {
    return annotate(e, value, *definition.type, scope, statement.name, Fit::Spread);
  }
  return load(e, statement, *definition.type,
              {scope.file->source.path.parent_path() / as_constant_string(e, value, "a path")}, true, scope);
}

}  // namespace bnm::elaborate
