// Turns ANTLR's parse tree into the AST. build_ast.cpp has the statements, and the other build_*.cpp the
// rest.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "compiler/support/diagnostic.h"
#include "compiler/support/hash.h"
#include "compiler/support/limits.h"
#include "compiler/syntax/build_ast.h"
#include "compiler/syntax/token_filter.h"

namespace bnm::syntax {

using P = grammar::BnmParser;
using ast::ExprPtr;
using ast::Operator;
using Terminal = antlr4::tree::TerminalNode;

template <class Context>
Context* as(antlr4::ParserRuleContext* context) {
  return typeid(*context) == typeid(Context) ? static_cast<Context*>(context) : nullptr;
}

Operator operator_of(const antlr4::Token& token);
std::string unquote(const std::string& literal);

// Tells apart what may draw within one statement, by a label and how often that has occurred.
struct Sites {
  std::uint64_t parent = 0;
  std::map<std::string, std::uint64_t> seen;

  std::uint64_t next(const std::string& label) { return mix(hash_text(parent, label), seen[label]++); }
};

class AstBuilder {
 public:
  explicit AstBuilder(const Source& source) : source_(source) {}
  ast::Statements statements(P::StatementsContext* context);

 private:
  // What tells a statement from its neighbours: the name that it starts with, or all of an expectation.
  static std::string label_of(P::StatementContext* context);

  Span span(const antlr4::Token* token) const { return span_of(*token, source_); }
  Span span(Terminal* node) const { return span(node->getSymbol()); }
  Span span(antlr4::ParserRuleContext* context) const;
  void name(ast::Statement& statement, const antlr4::Token* token) const;
  void fill(ast::Statement& statement, P::StatementContext* context);
  ast::Declaration declare(P::DeclarationContext* context);
  ast::Group group(P::MembersContext* context);
  ast::Connect::End end(P::ExpressionContext* context);

  // `x[i in r]` as `x[r]`.
  ExprPtr ranges_of(P::IndexContext* context);

  ast::Connect connect(P::ConnectContext* context);
  ast::Clause clause(P::ClauseContext* context);
  ast::Clause handler(P::OnContext* context);
  static bool has_only_binders(P::IndexContext* index);
  ExprPtr by_elements(P::IndexContext* index, ExprPtr element);
  static bool has_prime(antlr4::tree::ParseTree* tree);

  // Moves all but the derivative from the left side of an equation to its right.
  ExprPtr solve(ast::Statement& statement, P::ExpressionContext* left, ExprPtr right);

  // The statements that only dynamics has. False if this is none of them.
  bool fill_dynamic(ast::Statement& statement, P::PlainContext* context);

  void fill_report(ast::Statement& statement, P::ReportContext* context);
  void fill_plain(ast::Statement& statement, P::PlainContext* context);

  // The binders of `x` or `x[i in r, ...]`, or nothing if the target is neither.
  std::optional<std::vector<ast::Binder>> defined_by(P::ExpressionContext* target);

  ast::Statements body(P::BlockContext* context) { return statements(context->statements()); }
  ExprPtr block(P::BlockContext* context) { return make(context, ast::Block{body(context)}); }
  std::vector<ast::Parameter> parameters(P::ParametersContext* context);

  template <class Item>
  static void refuse_repeat(const std::vector<Item>& earlier, const Item& item) {
    if (std::ssize(earlier) >= limits::kFields) {
      throw CompileError("limit", item.span,
                         fmt::format("this lists more than {} names or values", limits::kFields),
                         "use an array");
    }
    if (!item.name.empty() && std::ranges::find(earlier, item.name, &Item::name) != earlier.end()) {
      throw CompileError("duplicate-name", item.span, fmt::format("`{}` is given twice", item.name),
                         "remove or rename one");
    }
  }

  ast::Binder binder(P::BinderContext* context);
  std::vector<ast::Binder> binders(P::BindersContext* context, std::vector<ast::Binder> built = {});
  std::optional<ast::Type> type(P::TypeContext* context);
  ast::Unit unit(P::UnitContext* context);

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

  ExprPtr expression(P::ExpressionContext* context);
  ast::Number literal(P::NumberContext* context);
  void refuse_misreadings(P::BinaryContext* context) const;
  std::vector<ast::Named> arguments(antlr4::ParserRuleContext* context);
  std::vector<ast::Subscript> subscripts(P::IndexContext* context);

  // Makes a slice of an index that is a range.
  static ast::Subscript as_slice(ast::Subscript subscript);

  ExprPtr array(P::ArrayContext* context);
  ast::Record record(P::RecordContext* context);

  // `trials n { }` is `sweep trial in 0..n { }`.
  ExprPtr trials(P::TrialsContext* context);

  ExprPtr branches(P::BranchesContext* context);

  const Source& source_;
  Sites sites_;
};

}  // namespace bnm::syntax
