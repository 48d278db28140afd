// Expressions, types and units.
#include <utility>

#include "compiler/syntax/ast_builder.h"

namespace bnm::syntax {
namespace {

// `cm²` is `cm^2`.
ast::Unit::Factor unit_factor(const std::string& word, double power, Span span) {
  const int raised = word.ends_with("\u00B2") ? 2 : 3 * static_cast<int>(word.ends_with("\u00B3"));
  if (raised == 0) return {word, power, span};
  return {std::string(characters(word, 0, character_count(word) - 1)), power * raised, span};
}

}  // namespace

Operator operator_of(const antlr4::Token& token) {
  static const std::map<std::string, Operator> kSpellings{
      {"+", Operator::Add},        {"/", Operator::Divide},    {"//", Operator::FloorDivide},
      {"^", Operator::Power},      {"@", Operator::Product},   {"..", Operator::Range},
      {"==", Operator::Equal},     {"!=", Operator::NotEqual}, {"<", Operator::Less},
      {"<=", Operator::LessEqual}, {">", Operator::Greater},   {">=", Operator::GreaterEqual},
      {"and", Operator::And},      {"or", Operator::Or},       {"+=", Operator::Add},
      {"-=", Operator::Subtract},  {"*=", Operator::Multiply}, {"/=", Operator::Divide}};
  if (token.getType() == P::MINUS) return Operator::Subtract;
  return token.getType() == P::STAR ? Operator::Multiply : kSpellings.at(token.getText());
}

// A backslash before anything but a quote or another backslash stands for itself, as in a Windows path.
std::string unquote(const std::string& literal) {
  std::string text;
  for (std::size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal[i] == '\\' && (literal[i + 1] == '"' || literal[i + 1] == '\\')) ++i;
    text += literal[i];
  }
  return text;
}

Span AstBuilder::span(antlr4::ParserRuleContext* context) const {
  Span whole = span(context->start);
  whole.length = static_cast<int>(context->stop->getStopIndex() + 1 - context->start->getStartIndex());
  return whole;
}

std::vector<ast::Parameter> AstBuilder::parameters(P::ParametersContext* context) {
  std::vector<ast::Parameter> built;
  if (context == nullptr) return built;
  for (P::ParameterContext* parameter : context->parameter()) {
    ast::Parameter next{parameter->NAME()->getText(), span(parameter->NAME()), type(parameter->type()),
                        expression(parameter->expression())};
    refuse_repeat(built, next);
    built.push_back(std::move(next));
  }
  return built;
}

ast::Binder AstBuilder::binder(P::BinderContext* context) {
  return {context->NAME()->getText(), span(context->NAME()), expression(context->expression())};
}

std::vector<ast::Binder> AstBuilder::binders(P::BindersContext* context, std::vector<ast::Binder> built) {
  for (P::BinderContext* each : context->binder()) {
    ast::Binder next = binder(each);
    if (std::ssize(built) >= limits::kAxes) {
      throw CompileError("limit", next.span, fmt::format("this has more than {} ranges", limits::kAxes),
                         "go through one range, and compute the indices from it");
    }
    refuse_repeat(built, next);
    built.push_back(std::move(next));
  }
  return built;
}

std::optional<ast::Type> AstBuilder::type(P::TypeContext* context) {
  if (context == nullptr) return std::nullopt;
  ast::Type built{.span = span(context)};
  if (context->unit() != nullptr) built.unit = unit(context->unit());
  for (P::TypedFieldContext* field : context->typedField()) {
    built.fields.push_back({field->NAME()->getText(), type(field->type()).value_or(ast::Type{})});
  }
  for (P::ExpressionContext* size : context->expression()) built.sizes.push_back(expression(size));
  return built;
}

ast::Unit AstBuilder::unit(P::UnitContext* context) {
  const std::vector<P::UnitFactorContext*> factors = context->unitFactor();
  if (factors.size() == 1 && factors[0]->unit() != nullptr && factors[0]->exponent() == nullptr) {
    return unit(factors[0]->unit());
  }
  ast::Unit built{.text = context->getText()};
  for (std::size_t k = 0; k < factors.size(); ++k) {
    P::UnitFactorContext* factor = factors[k];
    double power = k > 0 && context->ops[k - 1]->getType() == P::SLASH ? -1 : 1;
    if (P::ExponentContext* exponent = factor->exponent()) {
      power *=
          read<double>((exponent->FLOAT() != nullptr ? exponent->FLOAT() : exponent->INT(0))->getSymbol());
      if (exponent->MINUS() != nullptr) power = -power;
      if (exponent->denominator != nullptr) power /= read<double>(exponent->denominator);
    }
    if (factor->unit() != nullptr) {
      for (const auto& inner : unit(factor->unit()).factors) {
        built.factors.push_back({inner.name, inner.power * power, inner.span});
      }
    } else if (factor->start->getText() != "1") {
      built.factors.push_back(unit_factor(factor->start->getText(), power, span(factor->start)));
    }
  }
  return built;
}

ExprPtr AstBuilder::expression(P::ExpressionContext* context) {
  if (context == nullptr) return nullptr;
  const auto child = [&](std::size_t k) {
    return expression(context->getRuleContext<P::ExpressionContext>(k));
  };
  if (as<P::NameContext>(context) != nullptr) return make(context, ast::Name{context->getText()});
  if (auto* number = as<P::NumberContext>(context)) return make(context, literal(number));
  if (auto* binary = as<P::BinaryContext>(context)) {
    refuse_misreadings(binary);
    return make(context, ast::Binary{operator_of(*binary->op), child(0), child(1)});
  }
  if (auto* call = as<P::CallContext>(context)) return make(context, ast::Call{child(0), arguments(call)});
  if (auto* given = as<P::GivenContext>(context))
    return make(context, ast::Given{child(0), arguments(given)});
  if (auto* index = as<P::IndexContext>(context))
    return make(context, ast::Index{child(0), subscripts(index)});
  if (auto* member = as<P::MemberContext>(context)) {
    return make(context, ast::Member{child(0), member->NAME()->getText(), span(member->NAME())});
  }
  if (as<P::PrimeContext>(context) != nullptr) {
    throw CompileError("syntax", span(context), "a derivative stands only on the left of its equation",
                       "name the right side, and use that name; a transpose is written `transpose(x)`");
  }
  if (as<P::GroupContext>(context) != nullptr) {
    ExprPtr inner = child(0);
    inner->span = span(context);
    return inner;
  }
  if (auto* unary = as<P::UnaryContext>(context)) {
    if (unary->PLUS() != nullptr) return child(0);
    return make(context, ast::Unary{unary->NOT() != nullptr ? Operator::Not : Operator::Negate, child(0)});
  }
  if (as<P::TextContext>(context) != nullptr) return make(context, ast::Text{unquote(context->getText())});
  if (auto* truth = as<P::TruthContext>(context)) return make(context, ast::Truth{truth->TRUE() != nullptr});
  if (auto* elements = as<P::ArrayContext>(context)) return array(elements);
  if (auto* fields = as<P::RecordContext>(context)) return make(context, record(fields));
  if (auto* nested = as<P::NestedContext>(context)) return block(nested->block());
  if (auto* sweep = as<P::SweepContext>(context)) {
    return make(context, ast::Sweep{binders(sweep->binders()), body(sweep->block())});
  }
  if (auto* repeated = as<P::TrialsContext>(context)) return trials(repeated);
  if (auto* choice = as<P::IfBlockContext>(context)) return branches(choice->branches());
  if (as<P::IfThenContext>(context) != nullptr) return make(context, ast::If{child(0), child(1), child(2)});
  auto* lambda = as<P::LambdaContext>(context);
  std::vector<ast::Parameter> names = parameters(lambda->parameters());
  if (lambda->NAME() != nullptr) names.push_back({lambda->NAME()->getText(), span(lambda->NAME())});
  return make(context, ast::Function{"", std::move(names), child(0)});
}

ast::Number AstBuilder::literal(P::NumberContext* context) {
  ast::Number number;
  if (context->INT() != nullptr) {
    number.value = read<std::int64_t>(context->value);
  } else {
    number.value = read<double>(context->value);
  }
  if (Terminal* word = context->NAME()) {
    number.unit = ast::Unit{{unit_factor(word->getText(), 1, span(word))}, word->getText()};
  }
  if (context->unit() != nullptr) number.unit = unit(context->unit());
  return number;
}

void AstBuilder::refuse_misreadings(P::BinaryContext* context) const {
  auto* number = as<P::NumberContext>(context->expression(0));
  if (context->CARET() != nullptr && number != nullptr && number->children.size() > 1) {
    const std::string digits = number->value->getText();
    const std::string word = number->getText().substr(digits.size());
    const std::string power = context->expression(1)->getText();
    throw CompileError(
        "unit-parentheses", span(context), "this power could be of the unit or of the whole",
        fmt::format("use parentheses: `{0} ({1}^{2})` or `({0} {1})^{2}`", digits, word, power));
  }
  auto* chained = as<P::BinaryContext>(context->expression(0));
  if (context->COMPARE() != nullptr && chained != nullptr && chained->COMPARE() != nullptr) {
    throw CompileError("syntax", span(context), "comparisons do not chain", "write `a < b and b < c`");
  }
}

std::vector<ast::Named> AstBuilder::arguments(antlr4::ParserRuleContext* context) {
  // What `seeded` draws must not depend on where it stands.
  const bool is_seeded = context->start->getText() == "seeded";
  Sites outer = is_seeded ? std::exchange(sites_, {}) : Sites{};
  std::vector<ast::Named> built;
  for (P::ArgumentContext* argument : context->getRuleContexts<P::ArgumentContext>()) {
    ast::Named next{argument->NAME() != nullptr ? argument->NAME()->getText() : "", span(argument),
                    expression(argument->expression())};
    refuse_repeat(built, next);
    if (next.name.empty() && !built.empty() && !built.back().name.empty()) {
      throw CompileError("syntax", next.span, "an argument without a name follows a named one",
                         "put the named arguments last");
    }
    built.push_back(std::move(next));
  }
  if (is_seeded) sites_ = std::move(outer);
  return built;
}

std::vector<ast::Subscript> AstBuilder::subscripts(P::IndexContext* context) {
  std::vector<ast::Subscript> built;
  for (P::SubscriptContext* each : context->subscript()) {
    if (each->binder() != nullptr) {
      throw CompileError("syntax", span(each), "`in` belongs only in a definition by elements",
                         "give every axis a range: `W[i in 0..n, j in 0..n] = ...`");
    }
    built.push_back(as_slice({span(each), each->first == nullptr || each->RANGE_TO_END() != nullptr,
                              expression(each->first), expression(each->last)}));
  }
  return built;
}

ExprPtr AstBuilder::array(P::ArrayContext* context) {
  if (context->binders().empty()) {
    ast::Array built;
    for (P::ExpressionContext* element : context->expression()) built.elements.push_back(expression(element));
    return make(context, std::move(built));
  }
  ast::Comprehension built{.element = expression(context->expression(0)),
                           .filter = expression(context->filter)};
  for (P::BindersContext* more : context->binders()) built.binders = binders(more, std::move(built.binders));
  return make(context, std::move(built));
}

ast::Record AstBuilder::record(P::RecordContext* context) {
  ast::Record built;
  for (P::FieldContext* field : context->field()) {
    const std::string word = field->NAME()->getText();
    ast::Named next{
        word, span(field->NAME()),
        field->expression() != nullptr ? expression(field->expression()) : make(field, ast::Name{word})};
    refuse_repeat(built.fields, next);
    built.fields.push_back(std::move(next));
  }
  return built;
}

ExprPtr AstBuilder::branches(P::BranchesContext* context) {
  ast::If built{expression(context->expression()), block(context->block(0))};
  if (context->branches() != nullptr) built.otherwise = branches(context->branches());
  if (context->block().size() > 1) built.otherwise = block(context->block(1));
  return make(context, std::move(built));
}

ast::Subscript AstBuilder::as_slice(ast::Subscript subscript) {
  auto* range = subscript.is_slice ? nullptr : std::get_if<ast::Binary>(&subscript.first->node);
  if (range == nullptr || range->op != Operator::Range) return subscript;
  return {subscript.span, true, std::move(range->left), std::move(range->right)};
}

ExprPtr AstBuilder::trials(P::TrialsContext* context) {
  P::ExpressionContext* count = context->expression();
  ast::Binary range{Operator::Range, make(count, ast::Number{std::int64_t{0}}), expression(count)};
  std::vector<ast::Binder> trial;
  trial.push_back({"trial", span(context->start), make(count, std::move(range))});
  return make(context, ast::Sweep{std::move(trial), body(context->block())});
}

}  // namespace bnm::syntax
