// The lines of neurons, synapses and circuits.
#include "compiler/support/limits.h"
#include "compiler/syntax/ast_builder.h"

namespace bnm::syntax {

ast::Group AstBuilder::group(P::MembersContext* context) {
  P::SubscriptContext* size = context->subscript();
  if (size == nullptr) return {std::nullopt, expression(context->expression())};
  if (size->binder() != nullptr) return {binder(size->binder()), expression(context->expression())};
  if (size->first == nullptr || size->RANGE_TO_END() != nullptr)
    throw CompileError("syntax", span(size), "this is not a size", "write `E[100]` or `E[i in 0..100]`");
  return {ast::Binder{"", span(size), expression(size->first)}, expression(context->expression())};
}

ast::Connect::End AstBuilder::end(P::ExpressionContext* context) {
  auto* index = as<P::IndexContext>(context);
  P::BinderContext* bound =
      index != nullptr && index->subscript().size() == 1 ? index->subscript(0)->binder() : nullptr;
  if (bound == nullptr) return {expression(context)};
  return {ranges_of(index), bound->NAME()->getText()};
}

ast::Connect AstBuilder::connect(P::ConnectContext* context) {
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

ast::Clause AstBuilder::clause(P::ClauseContext* context) {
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

ast::Clause AstBuilder::handler(P::OnContext* context) {
  const std::string side = context->NAME()->getText();
  if (side != "pre" && side != "post")
    throw CompileError("syntax", span(context->NAME()), "did not expect this after `on`",
                       "write `on pre { }` or `on post { }`");
  return {side == "pre" ? ast::Clause::Kind::OnPre : ast::Clause::Kind::OnPost, nullptr,
          body(context->block())};
}

bool AstBuilder::has_only_binders(P::IndexContext* index) {
  return std::ranges::all_of(index->subscript(), [](auto* each) { return each->binder() != nullptr; });
}

ExprPtr AstBuilder::by_elements(P::IndexContext* index, ExprPtr element) {
  ast::Comprehension elements{std::move(element)};
  for (P::SubscriptContext* each : index->subscript()) elements.binders.push_back(binder(each->binder()));
  return make(index, std::move(elements));
}

bool AstBuilder::has_prime(antlr4::tree::ParseTree* tree) {
  return typeid(*tree) == typeid(P::PrimeContext) || std::ranges::any_of(tree->children, has_prime);
}

ExprPtr AstBuilder::ranges_of(P::IndexContext* context) {
  ast::Index built{expression(context->expression())};
  for (P::SubscriptContext* each : context->subscript())
    built.subscripts.push_back(as_slice({span(each), false, expression(each->binder()->expression())}));
  return make(context, std::move(built));
}

ExprPtr AstBuilder::solve(ast::Statement& statement, P::ExpressionContext* left, ExprPtr right) {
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
  throw CompileError("syntax", span(left),
                     "this side cannot be solved for the first derivative of one whole state",
                     "write `tau * x' = ...` beside its `state x`; a second derivative needs a second state");
}

bool AstBuilder::fill_dynamic(ast::Statement& statement, P::PlainContext* context) {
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
    statement.node = ast::Start{expression(index->expression()),
                                by_elements(index, expression(context->value)), context->TILDE() != nullptr};
    return true;
  }
  if (context->TILDE() != nullptr) return false;

  statement.node =
      ast::Assignment{ranges_of(index),
                      context->UPDATE() != nullptr ? std::optional(operator_of(*context->op)) : std::nullopt,
                      by_elements(index, expression(context->value))};
  return true;
}

}  // namespace bnm::syntax
