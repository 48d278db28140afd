#include "compiler/syntax/build_ast.h"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <utility>

#include "compiler/support/diagnostic.h"
#include "compiler/support/hash.h"
#include "compiler/support/limits.h"
#include "compiler/syntax/token_filter.h"

namespace bnm::syntax {
namespace {

using P = grammar::BnmParser;
using ast::ExprPtr;
using ast::Operator;
using Terminal = antlr4::tree::TerminalNode;

template <class Context>
Context* as(antlr4::ParserRuleContext* context) {
  return typeid(*context) == typeid(Context) ? static_cast<Context*>(context) : nullptr;
}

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

// Tells apart what may draw within one statement, by a label and how often that has occurred.
struct Sites {
  std::uint64_t parent = 0;
  std::map<std::string, std::uint64_t> seen;

  std::uint64_t next(const std::string& label) { return mix(hash_text(parent, label), seen[label]++); }
};

class AstBuilder {
 public:
  explicit AstBuilder(const Source& source) : source_(source) {}

  ast::Statements statements(P::StatementsContext* context) {
    ast::Statements built;
    for (P::StatementContext* child : context->statement()) {
      const std::uint64_t site = sites_.next(label_of(child));
      Sites outer = std::exchange(sites_, {site});
      ast::Statement& statement = built.emplace_back(ast::Statement{.span = span(child), .site = site});
      statement.name_span = span(child->start);
      fill(statement, child);
      sites_ = std::move(outer);
    }
    return built;
  }

 private:
  // What tells a statement from its neighbours: the name that it starts with, or all of an expectation.
  static std::string label_of(P::StatementContext* context) {
    if (as<P::ExpectContext>(context) != nullptr) return context->getText();
    if (auto* report = as<P::ReportContext>(context)) return report->subject->getText();
    if (auto* plain = as<P::PlainContext>(context)) return plain->target->start->getText();
    const Terminal* name = context->getToken(P::NAME, 0);
    return name != nullptr ? name->getSymbol()->getText() : context->start->getText();
  }

  Span span(const antlr4::Token* token) const { return span_of(*token, source_); }
  Span span(Terminal* node) const { return span(node->getSymbol()); }
  Span span(antlr4::ParserRuleContext* context) const {
    Span whole = span(context->start);
    whole.length = static_cast<int>(context->stop->getStopIndex() + 1 - context->start->getStartIndex());
    return whole;
  }

  void name(ast::Statement& statement, const antlr4::Token* token) const {
    statement.name = token->getText();
    statement.name_span = span(token);
  }

  void fill(ast::Statement& statement, P::StatementContext* context) {
    const bool is_nameless = as<P::ClauseContext>(context) != nullptr || as<P::OnContext>(context) != nullptr;
    if (Terminal* named = context->getToken(P::NAME, 0); named != nullptr && !is_nameless)
      name(statement, named->getSymbol());
    if (auto* plain = as<P::PlainContext>(context)) {
      fill_plain(statement, plain);
    } else if (auto* function = as<P::FunctionContext>(context)) {
      statement.node = ast::Function{
          statement.name, parameters(function->parameters()),
          function->block() != nullptr ? block(function->block()) : expression(function->expression())};
    } else if (auto* external = as<P::ExternContext>(context)) {
      statement.node =
          ast::Function{statement.name, parameters(external->parameters()), nullptr, type(external->type())};
    } else if (auto* imported = as<P::ImportContext>(context)) {
      statement.node = ast::Import{unquote(imported->STRING()->getText())};
    } else if (auto* declaration = as<P::DeclarationContext>(context)) {
      statement.node = declare(declaration);
    } else if (auto* phase = as<P::PhaseContext>(context)) {
      statement.node = ast::Phase{phase->start->getText(), body(phase->block())};
    } else if (auto* factor = as<P::FactorContext>(context)) {
      statement.node = ast::Factor{expression(factor->expression())};
    } else if (auto* input = as<P::InputContext>(context)) {
      statement.node = ast::Input{type(input->type()).value_or(ast::Type{})};
    } else if (auto* members = as<P::MembersContext>(context)) {
      statement.node = group(members);
    } else if (auto* connection = as<P::ConnectContext>(context)) {
      statement.node = connect(connection);
    } else if (auto* line = as<P::ClauseContext>(context)) {
      statement.node = clause(line);
    } else if (auto* on = as<P::OnContext>(context)) {
      statement.node = handler(on);
    } else if (auto* experiment = as<P::ExperimentContext>(context)) {
      statement.node = ast::Experiment{body(experiment->block())};
    } else if (auto* qualified = as<P::QualifiedContext>(context)) {
      using enum ast::Definition::Kind;
      const auto unless_param = qualified->DATA() != nullptr ? Data : Mutable;
      statement.node = ast::Definition{.kind = qualified->PARAM() != nullptr ? Param : unless_param,
                                       .type = type(qualified->type()),
                                       .value = expression(qualified->expression())};
    } else if (auto* support = as<P::SupportContext>(context)) {
      statement.node = ast::Support{expression(support->expression())};
    } else if (auto* stimulus = as<P::StimulusContext>(context)) {
      name(statement, stimulus->binder()->start);
      statement.node = ast::Stimulus{expression(stimulus->binder()->expression())};
    } else if (auto* report = as<P::ReportContext>(context)) {
      fill_report(statement, report);
    } else if (auto* expect = as<P::ExpectContext>(context)) {
      statement.node =
          ast::Expect{expression(expect->claim), expression(expect->tolerance), expect->PERCENT() != nullptr};
    } else if (auto* loop = as<P::ForContext>(context)) {
      statement.node = ast::For{binders(loop->binders()), body(loop->block())};
    } else if (auto* repeat = as<P::WhileContext>(context)) {
      statement.node = ast::While{expression(repeat->expression()), body(repeat->block())};
    } else if (auto* jump = as<P::JumpContext>(context)) {
      statement.node =
          ast::Jump{jump->BREAK() != nullptr ? ast::Jump::Kind::Break : ast::Jump::Kind::Continue};
    } else {
      statement.node =
          ast::Jump{ast::Jump::Kind::Return, expression(as<P::ReturnContext>(context)->expression())};
    }
  }

  ast::Declaration declare(P::DeclarationContext* context) {
    using enum ast::Declaration::Kind;
    static const std::map<std::size_t, ast::Declaration::Kind> kKinds{{P::DISTRIBUTION, Distribution},
                                                                      {P::POPULATION, Population},
                                                                      {P::MODEL, Model},
                                                                      {P::SAMPLER, Sampler},
                                                                      {P::NEURON, Neuron},
                                                                      {P::SYNAPSE, Synapse},
                                                                      {P::CIRCUIT, Circuit}};
    if ((context->SAMPLER() != nullptr) != (context->subject != nullptr)) {
      throw CompileError("syntax", span(context->NAME(0)),
                         "a sampler, and nothing else, is declared `for` a model",
                         "write `sampler Name(...) for p { ... }`");
    }
    return {kKinds.at(context->kind->getType()), parameters(context->parameters()), body(context->block()),
            context->subject != nullptr ? context->subject->getText() : "",
            expression(context->expression())};
  }

  ast::Group group(P::MembersContext* context) {
    P::SubscriptContext* size = context->subscript();
    if (size == nullptr) return {std::nullopt, expression(context->expression())};
    if (size->binder() != nullptr) return {binder(size->binder()), expression(context->expression())};
    if (size->first == nullptr || size->RANGE_TO_END() != nullptr)
      throw CompileError("syntax", span(size), "this is not a size", "write `E[100]` or `E[i in 0..100]`");
    return {ast::Binder{"", span(size), expression(size->first)}, expression(context->expression())};
  }

  ast::Connect::End end(P::ExpressionContext* context) {
    auto* index = as<P::IndexContext>(context);
    P::BinderContext* bound =
        index != nullptr && index->subscript().size() == 1 ? index->subscript(0)->binder() : nullptr;
    if (bound == nullptr) return {expression(context)};
    return {ranges_of(index), bound->NAME()->getText()};
  }

  // `x[i in r]` as `x[r]`.
  ExprPtr ranges_of(P::IndexContext* context) {
    ast::Index built{expression(context->expression())};
    for (P::SubscriptContext* each : context->subscript())
      built.subscripts.push_back(as_slice({span(each), false, expression(each->binder()->expression())}));
    return make(context, std::move(built));
  }

  ast::Connect connect(P::ConnectContext* context) {
    ast::Connect built{end(context->expression(0)), end(context->expression(1))};
    for (P::WiringContext* wiring : context->wiring()) {
      if (wiring->USING() != nullptr) {
        for (P::ExpressionContext* synapse : wiring->expression())
          built.synapses.push_back(expression(synapse));
        if (std::ssize(built.synapses) <= limits::kSynapses) continue;
        throw CompileError("limit", span(wiring),
                           fmt::format("a connection uses at most {} synapses", limits::kSynapses),
                           "merge some");
      }
      ExprPtr& slot = wiring->BY() != nullptr ? built.rule : built.filter;
      if (slot) throw CompileError("syntax", span(wiring->start), "a connection says this once", "keep one");
      slot = expression(wiring->expression(0));
    }
    if (context->block() != nullptr) built.body = body(context->block());
    return built;
  }

  ast::Clause clause(P::ClauseContext* context) {
    using enum ast::Clause::Kind;
    static const std::map<std::string, ast::Clause::Kind> kKinds{{"spike when", SpikeWhen},
                                                                 {"spike at rate", SpikeAtRate},
                                                                 {"spike count", SpikeCount},
                                                                 {"refractory", Refractory},
                                                                 {"delay", Delay},
                                                                 {"when", When},
                                                                 {"every", Every}};
    std::string words = context->start->getText();
    for (Terminal* word : context->WORD()) words += " " + word->getText();
    const auto found = kKinds.find(words);
    if (found == kKinds.end()) {
      throw CompileError("syntax", span(context->WORD(0)), "did not expect this after `spike`",
                         "write `spike when condition`, `spike at rate r` or `spike count n`");
    }
    ast::Clause built{found->second, expression(context->expression())};
    const bool has_block = context->block() != nullptr;
    if (has_block ? built.kind == Refractory || built.kind == Delay
                  : built.kind == When || built.kind == Every) {
      throw CompileError("syntax", span(context->start),
                         fmt::format("`{}` takes {} block", words, has_block ? "no" : "a"),
                         has_block ? "remove it" : "add `{ ... }` on the same line");
    }
    if (context->HOLDS() != nullptr && built.kind != Refractory)
      throw CompileError("syntax", span(context->HOLDS()), "only `refractory` holds a state",
                         "write `refractory 5 ms holds v`");
    if (has_block) built.body = body(context->block());
    for (Terminal* held : context->NAME()) built.held.push_back({held->getText(), span(held)});
    return built;
  }

  ast::Clause handler(P::OnContext* context) {
    const std::string side = context->NAME()->getText();
    if (side != "pre" && side != "post")
      throw CompileError("syntax", span(context->NAME()), "did not expect this after `on`",
                         "write `on pre { }` or `on post { }`");
    return {side == "pre" ? ast::Clause::Kind::OnPre : ast::Clause::Kind::OnPost, nullptr,
            body(context->block())};
  }

  static bool has_only_binders(P::IndexContext* index) {
    return std::ranges::all_of(index->subscript(), [](auto* each) { return each->binder() != nullptr; });
  }

  ExprPtr by_elements(P::IndexContext* index, ExprPtr element) {
    ast::Comprehension elements{std::move(element)};
    for (P::SubscriptContext* each : index->subscript()) elements.binders.push_back(binder(each->binder()));
    return make(index, std::move(elements));
  }

  static bool has_prime(antlr4::tree::ParseTree* tree) {
    return typeid(*tree) == typeid(P::PrimeContext) || std::ranges::any_of(tree->children, has_prime);
  }

  // Moves all but the derivative from the left side of an equation to its right.
  ExprPtr solve(ast::Statement& statement, P::ExpressionContext* left, ExprPtr right) {
    const auto child = [&](std::size_t k) { return left->getRuleContext<P::ExpressionContext>(k); };
    const auto whole = [&](auto node) {
      return std::make_unique<ast::Expr>(statement.span, 0, std::move(node));
    };
    if (as<P::PrimeContext>(left) != nullptr && as<P::NameContext>(child(0)) != nullptr) {
      name(statement, left->start);
      return right;
    }
    // `x'[i in r] = e` is `x' = [e for i in r]`.
    if (auto* index = as<P::IndexContext>(left); index != nullptr && has_only_binders(index))
      return solve(statement, child(0), by_elements(index, std::move(right)));
    if (as<P::GroupContext>(left) != nullptr) return solve(statement, child(0), std::move(right));
    if (auto* unary = as<P::UnaryContext>(left); unary != nullptr && unary->MINUS() != nullptr)
      return solve(statement, child(0), whole(ast::Unary{Operator::Negate, std::move(right)}));
    if (auto* binary = as<P::BinaryContext>(left);
        binary != nullptr && has_prime(child(0)) != has_prime(child(1))) {
      const bool is_first = has_prime(child(0));
      ExprPtr other = expression(child(is_first ? 1 : 0));
      const auto undo = [&](Operator op, ExprPtr a, ExprPtr b) {
        return solve(statement, child(is_first ? 0 : 1), whole(ast::Binary{op, std::move(a), std::move(b)}));
      };
      const Operator op = operator_of(*binary->op);
      if (op == Operator::Add) return undo(Operator::Subtract, std::move(right), std::move(other));
      if (op == Operator::Multiply) return undo(Operator::Divide, std::move(right), std::move(other));
      if (op == Operator::Divide && is_first)
        return undo(Operator::Multiply, std::move(right), std::move(other));
      if (op == Operator::Subtract)
        return undo(is_first ? Operator::Add : Operator::Subtract, std::move(other), std::move(right));
      if (op == Operator::Product && !is_first) {
        ast::Call inverse{whole(ast::Name{"inv"})};
        inverse.arguments.push_back({"", other->span, std::move(other)});
        return undo(op, whole(std::move(inverse)), std::move(right));
      }
    }
    throw CompileError(
        "syntax", span(left), "this side cannot be solved for the first derivative of one whole state",
        "write `tau * x' = ...` beside its `state x`; a second derivative needs a second state");
  }

  // The statements that only dynamics has. False if this is none of them.
  bool fill_dynamic(ast::Statement& statement, P::PlainContext* context) {
    if (context->ASSIGN() != nullptr && context->STATE() == nullptr && has_prime(context->target)) {
      statement.node = ast::Equation{solve(statement, context->target, expression(context->value))};
      return true;
    }
    if (context->type() != nullptr) return false;
    if (context->STATE() != nullptr && context->UPDATE() == nullptr &&
        as<P::MemberContext>(context->target) != nullptr) {
      statement.node =
          ast::Start{expression(context->target), expression(context->value), context->TILDE() != nullptr};
      return true;
    }
    // `E.drive[i in r] = e` is `E.drive[r] = [e for i in r]`.
    auto* index = as<P::IndexContext>(context->target);
    if (index == nullptr || as<P::MemberContext>(index->expression()) == nullptr || !has_only_binders(index))
      return false;
    if (context->STATE() != nullptr && context->UPDATE() == nullptr) {
      statement.node =
          ast::Start{expression(index->expression()), by_elements(index, expression(context->value)),
                     context->TILDE() != nullptr};
      return true;
    }
    if (context->TILDE() != nullptr) return false;

    statement.node = ast::Assignment{
        ranges_of(index),
        context->UPDATE() != nullptr ? std::optional(operator_of(*context->op)) : std::nullopt,
        by_elements(index, expression(context->value))};
    return true;
  }

  void fill_report(ast::Statement& statement, P::ReportContext* context) {
    const bool binds = context->value != nullptr;
    statement.name_span = span(context->subject);
    statement.name = statement.name_span.text();
    if (binds && as<P::NameContext>(context->subject) == nullptr) {
      throw CompileError("syntax", statement.name_span,
                         fmt::format("a {} needs a plain name", context->start->getText()),
                         fmt::format("write `{} name = value`", context->start->getText()));
    }
    statement.node = ast::Definition{
        .kind = context->PLOT() != nullptr ? ast::Definition::Kind::Plot : ast::Definition::Kind::Report,
        .type = type(context->type()),
        .value = expression(binds ? context->value : context->subject),
        .binds = binds};
  }

  void fill_plain(ast::Statement& statement, P::PlainContext* context) {
    if (context->op == nullptr) {
      if (context->type() != nullptr || context->STATE() != nullptr) {
        throw CompileError("syntax", statement.span, "this has no value", "add `= value`");
      }
      statement.node = ast::Evaluate{expression(context->target)};
      return;
    }
    name(statement, context->target->start);
    if (fill_dynamic(statement, context)) return;
    const bool updates = context->UPDATE() != nullptr;
    std::optional<std::vector<ast::Binder>> defined = updates ? std::nullopt : defined_by(context->target);
    if (defined) {
      using enum ast::Definition::Kind;
      statement.node =
          ast::Definition{context->TILDE() != nullptr ? Draw : Plain, type(context->type()),
                          std::move(*defined), expression(context->value), context->STATE() != nullptr};
      return;
    }
    P::ExpressionContext* root = context->target;
    while (as<P::IndexContext>(root) != nullptr || as<P::MemberContext>(root) != nullptr) {
      root = root->getRuleContext<P::ExpressionContext>(0);
    }
    if (context->TILDE() != nullptr) {
      throw CompileError(
          "syntax", span(context->target), "`~` defines a whole variable, so it needs a new name",
          "in place of a loop write `y[i in 0..n] ~ D`, and observe data with `Model() given (y = d.y)`");
    }
    if (const std::string text = context->target->getText(); text.ends_with("/dt")) {
      throw CompileError("syntax", span(context->target), "this cannot be defined or assigned",
                         "the derivative of `v` is written `v'`");
    }
    if (as<P::NameContext>(root) == nullptr || context->type() != nullptr) {
      throw CompileError("syntax", span(context->target), "this cannot be defined or assigned",
                         "write `x = ...`, `x[i in 0..n] = ...` or `fn f(x) = ...`");
    }
    statement.node = ast::Assignment{expression(context->target),
                                     updates ? std::optional(operator_of(*context->op)) : std::nullopt,
                                     expression(context->value)};
  }

  // The binders of `x` or `x[i in r, ...]`, or nothing if the target is neither.
  std::optional<std::vector<ast::Binder>> defined_by(P::ExpressionContext* target) {
    std::vector<ast::Binder> found;
    if (as<P::NameContext>(target) != nullptr) return found;
    auto* index = as<P::IndexContext>(target);
    if (index == nullptr || as<P::NameContext>(index->expression()) == nullptr) return std::nullopt;
    for (P::SubscriptContext* subscript : index->subscript()) {
      if (subscript->binder() == nullptr) return std::nullopt;
      found.push_back(binder(subscript->binder()));
    }
    return found;
  }

  ast::Statements body(P::BlockContext* context) { return statements(context->statements()); }

  ExprPtr block(P::BlockContext* context) { return make(context, ast::Block{body(context)}); }

  std::vector<ast::Parameter> parameters(P::ParametersContext* context) {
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

  template <class Item>
  static void refuse_repeat(const std::vector<Item>& earlier, const Item& item) {
    if (!item.name.empty() && std::ranges::find(earlier, item.name, &Item::name) != earlier.end()) {
      throw CompileError("duplicate-name", item.span, fmt::format("`{}` is given twice", item.name),
                         "remove or rename one");
    }
  }

  ast::Binder binder(P::BinderContext* context) {
    return {context->NAME()->getText(), span(context->NAME()), expression(context->expression())};
  }

  std::vector<ast::Binder> binders(P::BindersContext* context, std::vector<ast::Binder> built = {}) {
    for (P::BinderContext* each : context->binder()) {
      ast::Binder next = binder(each);
      refuse_repeat(built, next);
      built.push_back(std::move(next));
    }
    return built;
  }

  std::optional<ast::Type> type(P::TypeContext* context) {
    if (context == nullptr) return std::nullopt;
    ast::Type built{.span = span(context)};
    if (context->unit() != nullptr) built.unit = unit(context->unit());
    for (P::TypedFieldContext* field : context->typedField()) {
      built.fields.push_back({field->NAME()->getText(), type(field->type()).value_or(ast::Type{})});
    }
    for (P::ExpressionContext* size : context->expression()) built.sizes.push_back(expression(size));
    return built;
  }

  ast::Unit unit(P::UnitContext* context) {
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
        built.factors.push_back({factor->start->getText(), power, span(factor->start)});
      }
    }
    return built;
  }

  template <class Number>
  Number read(const antlr4::Token* token) const {
    std::string digits = token->getText();
    std::erase(digits, '_');
    Number value{};
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc{}) {
      throw CompileError("syntax", span(token), "this number does not fit in 64 bits",
                         "an int stays below 9.2e18, and a real between 5e-324 and 1.8e308");
    }
    return value;
  }

  ExprPtr make(antlr4::ParserRuleContext* context, auto node) {
    using Node = decltype(node);
    std::uint64_t site = 0;
    if constexpr (std::is_same_v<Node, ast::Call>) site = sites_.next(context->start->getText() + "(");
    if constexpr (std::is_same_v<Node, ast::Comprehension> || std::is_same_v<Node, ast::Sweep>) {
      site = sites_.next("[");
    }
    return std::make_unique<ast::Expr>(span(context), site, std::move(node));
  }

  ExprPtr expression(P::ExpressionContext* context) {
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
    if (auto* truth = as<P::TruthContext>(context))
      return make(context, ast::Truth{truth->TRUE() != nullptr});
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

  ast::Number literal(P::NumberContext* context) {
    ast::Number number;
    if (context->INT() != nullptr) {
      number.value = read<std::int64_t>(context->value);
    } else {
      number.value = read<double>(context->value);
    }
    if (Terminal* word = context->NAME()) {
      number.unit = ast::Unit{{{word->getText(), 1, span(word)}}, word->getText()};
    }
    if (context->unit() != nullptr) number.unit = unit(context->unit());
    return number;
  }

  void refuse_misreadings(P::BinaryContext* context) const {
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

  std::vector<ast::Named> arguments(antlr4::ParserRuleContext* context) {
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

  std::vector<ast::Subscript> subscripts(P::IndexContext* context) {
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

  // Makes a slice of an index that is a range.
  static ast::Subscript as_slice(ast::Subscript subscript) {
    auto* range = subscript.is_slice ? nullptr : std::get_if<ast::Binary>(&subscript.first->node);
    if (range == nullptr || range->op != Operator::Range) return subscript;
    return {subscript.span, true, std::move(range->left), std::move(range->right)};
  }

  ExprPtr array(P::ArrayContext* context) {
    if (context->binders().empty()) {
      ast::Array built;
      for (P::ExpressionContext* element : context->expression())
        built.elements.push_back(expression(element));
      return make(context, std::move(built));
    }
    ast::Comprehension built{.element = expression(context->expression(0)),
                             .filter = expression(context->filter)};
    for (P::BindersContext* more : context->binders())
      built.binders = binders(more, std::move(built.binders));
    return make(context, std::move(built));
  }

  ast::Record record(P::RecordContext* context) {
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

  // `trials n { }` is `sweep trial in 0..n { }`.
  ExprPtr trials(P::TrialsContext* context) {
    P::ExpressionContext* count = context->expression();
    ast::Binary range{Operator::Range, make(count, ast::Number{std::int64_t{0}}), expression(count)};
    std::vector<ast::Binder> trial;
    trial.push_back({"trial", span(context->start), make(count, std::move(range))});
    return make(context, ast::Sweep{std::move(trial), body(context->block())});
  }

  ExprPtr branches(P::BranchesContext* context) {
    ast::If built{expression(context->expression()), block(context->block(0))};
    if (context->branches() != nullptr) built.otherwise = branches(context->branches());
    if (context->block().size() > 1) built.otherwise = block(context->block(1));
    return make(context, std::move(built));
  }

  const Source& source_;
  Sites sites_;
};

}  // namespace

ast::Statements build_ast(P::FileContext& file, const Source& source) {
  return AstBuilder(source).statements(file.statements());
}

}  // namespace bnm::syntax
