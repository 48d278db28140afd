#include "compiler/syntax/token_filter.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "BnmLexer.h"
#include "WritableToken.h"
#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"

namespace bnm::syntax {
namespace {

using L = grammar::BnmLexer;
using Kind = std::size_t;

constexpr bool among(Kind kind, auto... kinds) { return ((kind == static_cast<Kind>(kinds)) || ...); }

bool ends_value(Kind kind) {
  return among(kind, L::NAME, L::INT, L::FLOAT, L::STRING, L::TRUE, L::FALSE, L::PAREN_CLOSE,
               L::BRACKET_CLOSE, L::BRACE_CLOSE, L::PRIME);
}

bool is_operator(Kind kind) {
  return among(kind, L::PLUS, L::MINUS, L::STAR, L::SLASH, L::FLOOR_SLASH, L::CARET, L::AT, L::COMPARE,
               L::AND, L::OR, L::NOT, L::RANGE, L::MAPS_TO, L::THEN, L::ELSE);
}

bool is_assignment(Kind kind) { return among(kind, L::ASSIGN, L::TILDE, L::UPDATE); }
bool opens(Kind kind) { return among(kind, L::PAREN_OPEN, L::BRACKET_OPEN, L::BRACE_OPEN, L::RECORD_OPEN); }
bool closes(Kind kind) { return among(kind, L::PAREN_CLOSE, L::BRACKET_CLOSE, L::BRACE_CLOSE); }

Kind closer_of(Kind opener) {
  if (opener == L::PAREN_OPEN) return L::PAREN_CLOSE;
  return opener == L::BRACKET_OPEN ? L::BRACKET_CLOSE : L::BRACE_CLOSE;
}

class Filter {
 public:
  Filter(Tokens tokens, const Source& source) : in_(std::move(tokens)), source_(source) {}

  Tokens run() {
    for (; at_ < in_.size(); ++at_) {
      if (kind(at_) == L::NEWLINE && continues()) continue;
      const Kind settled = settle();
      dynamic_cast<antlr4::WritableToken&>(*in_[at_]).setType(settled);
      track(settled);
      out_.push_back(std::move(in_[at_]));
    }
    if (levels_.size() > 1) {
      fail(*levels_.back().opener, fmt::format("this `{}` is never closed", levels_.back().opener->getText()),
           "add the closing bracket");
    }
    return std::move(out_);
  }

 private:
  struct Level {
    const antlr4::Token* opener = nullptr;
    int inherited = 0;  // Operators chained by the enclosing expressions.
    int operators = 0;
    bool in_expect = false;
    bool in_connect = false;
    bool in_clause = false;
  };

  [[nodiscard]] Kind kind(std::size_t position) const {
    return position < in_.size() ? in_[position]->getType() : Kind{L::NEWLINE};
  }
  [[nodiscard]] Kind previous() const { return out_.empty() ? Kind{L::NEWLINE} : out_.back()->getType(); }
  [[nodiscard]] std::size_t after_newlines(std::size_t position) const {
    while (position < in_.size() && kind(position) == L::NEWLINE) ++position;
    return position;
  }

  // Whether the statement goes on past this newline. Blank lines are dropped too.
  [[nodiscard]] bool continues() const {
    const antlr4::Token* opener = levels_.back().opener;
    return (opener != nullptr && opener->getType() != L::BRACE_OPEN) || is_operator(previous()) ||
           is_assignment(previous()) ||
           among(previous(), L::COMMA, L::NEWLINE, L::WITHIN, L::ARROW, L::BY, L::WHERE, L::USING) ||
           among(kind(after_newlines(at_)), L::THEN, L::ELSE) || wiring_word(after_newlines(at_)) != L::NAME;
  }

  // The keyword that the token is in a `connect` line, or NAME.
  [[nodiscard]] Kind wiring_word(std::size_t position) const {
    static const std::map<std::string, Kind> kWords{{"by", L::BY}, {"where", L::WHERE}, {"using", L::USING}};
    if (!levels_.back().in_connect || !ends_value(previous()) || kind(position) != L::NAME ||
        is_assignment(kind(position + 1))) {
      return L::NAME;
    }
    const auto found = kWords.find(in_[position]->getText());
    return found != kWords.end() ? found->second : Kind{L::NAME};
  }

  [[nodiscard]] Kind settle() const {
    const Kind current = kind(at_);
    if (current == L::NAME) return settle_word();
    if (current == L::BRACE_OPEN && opens_record()) return L::RECORD_OPEN;
    if (current == L::RANGE && among(kind(at_ + 1), L::COMMA, L::BRACKET_CLOSE)) return L::RANGE_TO_END;
    return current;
  }

  [[nodiscard]] Kind settle_word() const {
    static const std::map<std::string, Kind> kBeforeName{
        {"param", L::PARAM},
        {"data", L::DATA},
        {"distribution", L::DISTRIBUTION},
        {"population", L::POPULATION},
        {"experiment", L::EXPERIMENT},
        {"support", L::SUPPORT},
        {"stimulus", L::STIMULUS},
        {"model", L::MODEL},
        {"sampler", L::SAMPLER},
        {"state", L::STATE},
        {"neuron", L::NEURON},
        {"synapse", L::SYNAPSE},
        {"circuit", L::CIRCUIT},
        {"input", L::INPUT},
        {"group", L::GROUP},
        {"connect", L::CONNECT},
        {"on", L::ON},
        {"spike", L::CLAUSE},
    };
    static const std::set<std::string> kClauses{"refractory", "delay", "when", "every"};
    const std::string word = in_[at_]->getText();
    const Kind next = kind(at_ + 1);
    const bool is_conditioned =
        next == L::NAME && in_[at_ + 1]->getText() == "given" && kind(at_ + 2) == L::PAREN_OPEN;
    if (among(previous(), L::NEWLINE, L::SEMICOLON, L::BRACE_OPEN)) {
      if (word == "circuit" && next == L::NAME && kind(at_ + 2) == L::ASSIGN) return L::GROUP;
      const auto found = kBeforeName.find(word);
      if (found != kBeforeName.end() && next == L::NAME && !is_conditioned) return found->second;
      if ((word == "step" || word == "adapt") && next == L::BRACE_OPEN) return L::PHASE;
      if (word == "report" && starts_operand(at_ + 1)) return L::REPORT;
      if (word == "plot" && starts_operand(at_ + 1)) return L::PLOT;
      if (kClauses.contains(word) && starts_operand(at_ + 1)) return L::CLAUSE;
      if (word == "factor" && starts_operand(at_ + 1)) return L::FACTOR;
      if (word == "import" && next == L::STRING) return L::IMPORT;
      if (word == "extern" && next == L::FN) return L::EXTERN;
      if (word == "expect" && !is_assignment(next) && next != L::COLON) return L::EXPECT;
    }
    if (word == "within" && levels_.back().in_expect && ends_value(previous())) return L::WITHIN;
    if (wiring_word(at_) != L::NAME) return wiring_word(at_);
    if (word == "holds" && levels_.back().in_clause && ends_value(previous())) return L::HOLDS;
    if (previous() == L::CLAUSE && out_.back()->getText() == "spike") return L::WORD;
    if (previous() == L::WORD && out_.back()->getText() == "at" && word == "rate") return L::WORD;
    if (word == "given" && ends_value(previous()) && next == L::PAREN_OPEN) return L::GIVEN;
    if (among(previous(), L::DOT, L::FN)) return L::NAME;
    if (word == "sweep" && next == L::NAME) return L::SWEEP;
    if (word == "trials" && among(next, L::NAME, L::INT, L::FLOAT, L::PAREN_OPEN) &&
        in_[at_ + 1]->getText() != "within") {
      return L::TRIALS;
    }
    return L::NAME;
  }

  // `factor -x` and `factor (x)` start a statement; `factor - x` and `factor(x)` use a name.
  [[nodiscard]] bool starts_operand(std::size_t position) const {
    const auto is_apart = [&](std::size_t k) {
      return in_[k]->getStartIndex() > in_[k - 1]->getStopIndex() + 1;
    };
    if (among(kind(position), L::PAREN_OPEN, L::BRACKET_OPEN)) return is_apart(position);
    if (kind(position) == L::MINUS)
      return is_apart(position) && position + 1 < in_.size() && !is_apart(position + 1);
    return among(kind(position), L::NAME, L::INT, L::FLOAT, L::IF, L::NOT, L::TRUE, L::FALSE);
  }

  // After a header a brace opens a block. Elsewhere it opens a record if what follows can only be fields.
  [[nodiscard]] bool opens_record() const {
    if (ends_value(previous()) || previous() == L::PHASE) return false;
    const bool block_expected =
        previous() == L::MAPS_TO ||
        (previous() == L::ELSE && out_.size() > 1 && out_[out_.size() - 2]->getType() == L::BRACE_CLOSE &&
         last_closed_ == L::BRACE_OPEN);
    const std::size_t first = after_newlines(at_ + 1);
    if (kind(first) == L::BRACE_CLOSE) return !block_expected;
    if (kind(first) != L::NAME) return false;
    const Kind second = kind(after_newlines(first + 1));
    if (second == L::BRACE_CLOSE) return !block_expected;
    if (second != L::COLON) return second == L::COMMA;
    int depth = 0;
    for (std::size_t position = first; position < in_.size() && depth <= limits::kNesting; ++position) {
      const Kind current = kind(position);
      if (depth == 0 && (is_assignment(current) || among(current, L::COMMA, L::BRACE_CLOSE))) {
        return !is_assignment(current);
      }
      depth += static_cast<int>(opens(current)) - static_cast<int>(closes(current));
    }
    return true;
  }

  void track(Kind current) {
    const antlr4::Token& token = *in_[at_];
    Level& level = levels_.back();
    if (among(current, L::NEWLINE, L::SEMICOLON, L::COMMA)) level.operators = 0;
    if (among(current, L::NEWLINE, L::SEMICOLON, L::EXPECT)) level.in_expect = current == L::EXPECT;
    if (among(current, L::NEWLINE, L::SEMICOLON, L::CONNECT, L::SYNAPSE))
      level.in_connect = among(current, L::CONNECT, L::SYNAPSE);
    if (among(current, L::NEWLINE, L::SEMICOLON, L::CLAUSE)) level.in_clause = current == L::CLAUSE;
    if (is_operator(current) || opens(current) ||
        among(current, L::PRIME, L::DOT, L::IF, L::TRIALS, L::SWEEP)) {
      if (level.inherited + ++level.operators > limits::kOperators) {
        fail(token, fmt::format("this expression chains more than {} operators", limits::kOperators),
             "name its parts, or use an array", "limit");
      }
    }
    if (opens(current)) {
      if (levels_.size() > limits::kNesting) {
        fail(token, fmt::format("brackets nest more than {} deep", limits::kNesting), "name the inner parts",
             "limit");
      }
      levels_.push_back({.opener = &token, .inherited = level.inherited + level.operators});
    } else if (closes(current)) {
      close(token);
    }
  }

  void close(const antlr4::Token& token) {
    const antlr4::Token* opener = levels_.back().opener;
    if (opener == nullptr) {
      fail(token, fmt::format("this `{}` closes nothing", token.getText()), "remove it, or open it earlier");
    }
    if (closer_of(opener->getType()) != token.getType()) {
      fail(*opener,
           fmt::format("this `{}` is not closed before the `{}` on line {}", opener->getText(),
                       token.getText(), token.getLine()),
           "add the closing bracket");
    }
    last_closed_ = opener->getType();
    levels_.pop_back();
  }

  [[noreturn]] void fail(const antlr4::Token& token, std::string message, std::string hint,
                         std::string code = "syntax") const {
    throw CompileError(std::move(code), span_of(token, source_), std::move(message), std::move(hint));
  }

  Tokens in_;
  Tokens out_;
  const Source& source_;
  std::size_t at_ = 0;
  std::vector<Level> levels_{Level{}};
  Kind last_closed_ = 0;
};

}  // namespace

Tokens filter_tokens(Tokens tokens, const Source& source) { return Filter(std::move(tokens), source).run(); }

Span span_of(const antlr4::Token& token, const Source& source) {
  return {&source, static_cast<int>(token.getLine()), static_cast<int>(token.getCharPositionInLine()) + 1,
          static_cast<int>(token.getStopIndex() + 1 - token.getStartIndex())};
}

}  // namespace bnm::syntax
