#include "compiler/elaborate/marks.h"

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/deferred.h"
#include "compiler/elaborate/lists.h"
#include "compiler/elaborate/operators.h"
#include "runtime/figures/colours.h"

namespace bnm::elaborate {
namespace {

using Layers = std::vector<Record>;

// The named arguments that every mark takes, and what each must be.
enum class Option : std::uint8_t { Text, Texts, Colour, Flag, Limits, Length };
const std::vector<std::pair<std::string_view, Option>> kOptions{
    {"label", Option::Texts}, {"color", Option::Colour}, {"dashed", Option::Flag},   {"title", Option::Text},
    {"xlabel", Option::Text}, {"ylabel", Option::Text},  {"zlabel", Option::Text},   {"xlim", Option::Limits},
    {"ylim", Option::Limits}, {"zlim", Option::Limits},  {"xlog", Option::Flag},     {"ylog", Option::Flag},
    {"zlog", Option::Flag},   {"width", Option::Length}, {"height", Option::Length},
};

void require_common_axes(Elaborator& e, const Layers& layers) {
  for (const std::string_view axis : {"x", "y", "z"}) {
    const Tensor* first = nullptr;
    for (const Record& layer : layers) {
      for (const auto& [name, value] : layer.fields) {
        const Tensor& next = *value.tensor();
        if (axis_of_field(name) != axis || next.fits_any_dimension) continue;
        if (first == nullptr) first = &next;
        const auto what = [](const Tensor& x) {
          return x.kind == Kind::String ? "a string" : x.dimension.description();
        };
        if (what(*first) == what(next)) continue;
        e.fail("unit-mismatch",
               fmt::format("the {} axis cannot show both {} and {}", axis, what(*first), what(next)),
               "give both one dimension, or give each a panel, as in `[a, b]`");
      }
    }
  }
}

Value make_marks(Elaborator& e, Layers layers) {
  require_common_axes(e, layers);
  return std::make_shared<Mark>(e, std::move(layers));
}

void check_option(Elaborator& e, const Argument& given, Option option) {
  const Elaborator::At at(e, given.span);
  const std::string role = fmt::format("`{}`", given.name);
  const Tensor& x = as_tensor(e, given.value, role);
  const auto require = [&](bool holds, std::string_view wanted) {
    if (holds) return;
    e.fail("type-mismatch", fmt::format("{} must be {}, but it is {}", role, wanted, describe(x)),
           "docs/figures.md lists the options of marks");
  };
  switch (option) {
    case Option::Text:
      return require(x.rank() == 0, "a string or a number");
    case Option::Texts:
      return require(x.rank() <= 1, "a string or a number, or a vector of them");
    case Option::Flag:
      return require(x.rank() == 0 && x.kind == Kind::Bool, "true or false");
    case Option::Length:
      return require(x.rank() == 0 && x.dimension == find_unit("m")->dimension, "a length, such as 8 cm");
    case Option::Limits:
      return require(x.rank() == 1 && x.kind != Kind::String && ir::constant_int(x.data->shape[0]) == 2,
                     "two numbers, [low, high]");
    case Option::Colour:
      require(x.rank() == 0 && (x.kind == Kind::Int || x.kind == Kind::String), "a name or an int");
      if (x.kind == Kind::Int) return;
      if (const std::string name = as_constant_string(e, x, role); !figures::find_colour(name)) {
        const std::vector<std::string> names = figures::colour_names();
        e.fail("invalid-argument", fmt::format("`{}` is not a colour", name),
               suggest(name, names, "give \"#rrggbb\" or one of " + quoted_list(names)));
      }
  }
}

// The user's own text for an argument, without its name.
std::string source_of(const Argument& argument) {
  if (!argument.span.in_user_code()) return "";
  const std::string text = argument.span.text();
  return argument.name.empty() ? text : text.substr(text.find('=') + 1);
}

// Takes the options out of the arguments, and puts them in the first layer that `draw` gives.
Value call_mark_function(Elaborator& e, const std::string& name, const Value& draw, const Arguments& given) {
  const std::vector<ast::Parameter>& parameters = syntax_of(draw)->parameters;
  std::vector<Formal> formals;
  for (const ast::Parameter& parameter : std::span(parameters).subspan(1))
    formals.push_back({parameter.name, !parameter.fallback});
  const std::size_t own = formals.size();
  if (std::ranges::count(given, "", &Argument::name) <= std::ssize(formals)) {
    for (const auto& option : kOptions) formals.push_back({option.first, false});
  }
  const Matched matched = match_arguments(e, name, formals, given);

  Record written;
  Arguments arguments(1);
  for (std::size_t k = 0; k < own; ++k) {
    written.set(formals[k].name, make_string(e, matched[k] ? source_of(*matched[k]) : ""));
    if (matched[k]) arguments.push_back({matched[k]->value, std::string(formals[k].name), matched[k]->span});
  }
  arguments[0].value = written;
  Layers layers = as_mark(e, call(e, draw, arguments)).layers;
  for (std::size_t k = own; k < matched.size(); ++k) {
    if (!matched[k] || matched[k]->value.is_none()) continue;
    const Argument& option = *matched[k];
    check_option(e, option, kOptions[k - own].second);
    layers[0].set(option.name, option.value);
    if (kOptions[k - own].second == Option::Text)
      layers[0].set(option.name + "_source", make_string(e, source_of(option)));
  }
  return make_marks(e, std::move(layers));
}

Value mark_function(const PrimitiveCall& call) {
  const std::string name = as_constant_string(call.e, call[0], call.role(0));
  if (syntax_of(call[1]) == nullptr || syntax_of(call[1])->parameters.empty())
    call.e.fail("type-mismatch", call.role(1) + " must be a function", "write `(written, x, y) => ...`");
  return make_function(call.e, name, [name, draw = call[1]](Elaborator& e, const Arguments& given) {
    return call_mark_function(e, name, draw, given);
  });
}

// Each array has a row for each point, except that a heat map's x goes with the columns of z.
void require_matching_sizes(Elaborator& e, const Record& layer) {
  const Value* z = layer.find("z");
  const Field* first = nullptr;
  for (const Field& field : layer.fields) {
    const std::string& name = field.name;
    const ir::Values shape = shape_of(field.value);
    if (axis_of_field(name).empty() || name.ends_with("lim") || name.ends_with("span") || name == "z" ||
        shape.empty())
      continue;
    if (first == nullptr) first = &field;
    if (z != nullptr && shape_of(*z).size() == 2) {
      require_same_size(
          e, shape[0], shape_of(*z)[name == "x" ? 1 : 0],
          fmt::format("there are {{}} values of `{}` for {{}} {}", name, name == "x" ? "columns" : "rows"),
          "z has a row for each y, and a column for each x; `transpose` swaps them");
    } else {
      require_same_size(e, shape_of(first->value)[0], shape[0],
                        fmt::format("there are {{}} values of `{}` for {{}} of `{}`", first->name, name),
                        "give one for each point; a matrix has a row for each, and a column for each series");
    }
  }
}

Value make_mark(const PrimitiveCall& call) {
  Record layer{{{"shape", make_string(call.e, as_constant_string(call.e, call[0], call.role(0)))}}};
  for (const auto& [name, value] : as_record(call.e, call[1], call.role(1)).fields) {
    if (value.is_none()) continue;
    const Tensor& tensor = as_tensor(call.e, value, fmt::format("`{}` of a mark", name));
    layer.set(name, tensor.with(tensor.data));
  }
  require_matching_sizes(call.e, layer);
  return make_marks(call.e, {layer});
}

Value overlay_all(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const std::int64_t count =
      as_constant_int(e, plain(length_of(e, call[0], call.role(0))), "the number of marks to overlay");
  Layers layers{Record{{{"shape", make_string(e, "axes")}}}};
  for (std::int64_t k = 0; k < count; ++k) {
    const Value each = as_marks(e, element_at(e, call[0], e.ir.integer(k)));
    std::ranges::copy(as_mark(e, each).layers, std::back_inserter(layers));
  }
  return make_marks(e, std::move(layers));
}

// The same marks in lists that make no more IR when they are read, if their lengths are constants.
std::optional<Value> written_out(Elaborator& e, const Value& value) {
  if (dynamic_cast<const Mark*>(value.object()) != nullptr) return value;
  if (!has_marks(value) || shape_of(value).empty() || !is_short(shape_of(value)[0])) return std::nullopt;
  std::vector<Value> elements;
  for (std::int64_t k = 0; k < *ir::constant_int(shape_of(value)[0]); ++k) {
    const std::optional<Value> element = written_out(e, element_at(e, value, e.ir.integer(k)));
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return make_list(e, std::move(elements));
}

}  // namespace

std::string_view axis_of_field(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kAxes{
      {"x", "x"},    {"left", "x"}, {"right", "x"}, {"xspan", "x"}, {"xlim", "x"},
      {"y", "y"},    {"low", "y"},  {"high", "y"},  {"error", "y"}, {"yspan", "y"},
      {"ylim", "y"}, {"z", "z"},    {"zlim", "z"}};
  const auto found = kAxes.find(name);
  return found != kAxes.end() ? found->second : "";
}

bool has_marks(const Value& value) {
  const Value* example = list_example(value);
  return example != nullptr ? has_marks(*example) : value.object() != nullptr && kind_of(value) == "mark";
}

Value as_marks(Elaborator& e, const Value& value, Span written) {
  if (has_marks(value) || list_example(value) != nullptr) return value;
  return call_standard(e, "_as_marks", {force(e, value), make_string(e, source_of({.span = written}))});
}

const Mark& as_mark(Elaborator& e, const Value& marks) {
  if (const auto* mark = dynamic_cast<const Mark*>(marks.object())) return *mark;
  if (kind_of(marks) == "mark") {
    e.fail(kNotConstant, "a mark cannot be chosen while the program runs",
           "choose its data instead, or choose by a `bool`, `int` or `string` param");
  }
  e.fail("type-mismatch", fmt::format("one mark is needed here, but this is {}", describe(marks)),
         "panels make a list, or a list of rows; `overlay(marks)` draws a list in one panel");
}

Value overlay(Elaborator& e, const Operand& left, const Operand& right) {
  const Value under = as_marks(e, left.value, left.span);
  const Value over = as_marks(e, right.value, right.span);
  const ir::Values panels = broadcast_shape(e, {{under, 0, left.span}, {over, 0, right.span}});
  if (panels.empty()) {
    Layers layers = as_mark(e, under).layers;
    std::ranges::copy(as_mark(e, over).layers, std::back_inserter(layers));
    return make_marks(e, std::move(layers));
  }
  const Element panel = [&e, under, over](ir::Value* k) {
    const auto part = [&](const Value& side) {
      if (shape_of(side).empty()) return side;
      return element_at(e, side, ir::constant_int(shape_of(side)[0]) == 1 ? e.ir.integer(0) : k);
    };
    return overlay(e, {part(under)}, {part(over)});
  };
  return is_short(panels[0]) ? collect_unrolled(e, panels[0], panel) : collect(e, panels[0], panel);
}

Value evaluate_plot(Elaborator& e, const Thunk& evaluate) {
  if (!e.settings.draws_figures) {
    // Nothing can read the numbers of a mark, so no code that runs comes to depend on this block.
    const ir::Builder::Inside never(e.ir, e.ir.open(ir::Block::Role::Branch));
    if (std::optional<Value> marks = written_out(e, evaluate())) return *marks;
  }
  return evaluate();
}

void add_mark_primitives(Primitives& table) {
  table["make_mark"] = {"shape, fields", make_mark};
  table["mark_function"] = {"name, draw", mark_function};
  table["overlay"] = {"marks", overlay_all};
}

}  // namespace bnm::elaborate
