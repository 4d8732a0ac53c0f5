#include "command/shell_structure.h"

#include <algorithm>
#include <initializer_list>
#include <span>

#include "core/shell_words.h"

namespace trimtab {
namespace {

using Spellings = std::initializer_list<std::string_view>;

// A recursive descent over the tokens of the script or of one substitution. Each part returns false on a syntax error.
class StructureParser {
 public:
  StructureParser(std::string_view text, std::span<const ShellToken> tokens, ShellStructure& structure)
      : text_(text), tokens_(tokens), structure_(structure) {}

  bool parse() { return list() && at_ == tokens_.size(); }

 private:
  static constexpr int kMostDepth = 100;

  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const {
    if (at_ + ahead >= tokens_.size()) return "";
    const ShellToken& token = tokens_[at_ + ahead];
    return text_.substr(token.start, token.end - token.start);
  }
  [[nodiscard]] bool is_at(ShellToken::Kind kind) const { return at_ < tokens_.size() && tokens_[at_].kind == kind; }
  [[nodiscard]] bool is_at(Spellings any) const { return std::ranges::find(any, peek()) != any.end(); }
  [[nodiscard]] Extent from(std::size_t first) const { return {tokens_[first].start, tokens_[at_ - 1].end}; }

  bool accept(Spellings any) {
    const bool found = is_at(any);
    if (found) ++at_;
    return found;
  }

  void skip_newlines() {
    while (accept({"\n"})) continue;
  }

  void mark_as_tested(std::size_t first_writer) {
    for (PipeWriter& writer : std::span(structure_.writers).subspan(first_writer)) writer.is_tested = true;
  }

  bool list() {
    for (skip_newlines(); !is_at({"", ")", "}", "then", "elif", "else", "fi", "do", "done", "esac", ";;", ";&", ";;&"});
         skip_newlines()) {
      if (!statement()) return false;
      if (!accept({";", "&", "\n"})) break;
    }
    return true;
  }

  bool condition() {
    const std::size_t statements = structure_.statements.size();
    const std::size_t writers = structure_.writers.size();
    const bool is_sound = list();
    structure_.statements.resize(statements);
    mark_as_tested(writers);
    return is_sound;
  }

  bool statement() {
    const std::size_t first = at_;
    const std::size_t index = structure_.statements.size();
    const std::size_t writers = structure_.writers.size();
    structure_.statements.emplace_back();
    for (bool continues = true; continues;) {
      skip_newlines();
      if (!pipeline()) return false;
      if (is_at({"||"})) mark_as_tested(writers);
      continues = accept({"&&", "||"});
    }
    Extent& extent = structure_.statements[index] = from(first);
    if (structure_.statements.size() > index + 1) extent.end = std::min(extent.end, text_.find('\n', extent.start));
    return true;
  }

  bool pipeline() {
    const bool is_negated = accept({"!"});
    const std::size_t statements = structure_.statements.size();
    for (bool is_piped = false;; is_piped = true) {
      const std::size_t first = at_;
      if (!command()) return false;
      const Extent extent = from(first);
      const bool writes = accept({"|", "|&"});
      if (writes || is_piped) structure_.statements.resize(statements);
      if (!writes) return true;
      structure_.writers.push_back({extent, is_negated});
      skip_newlines();
    }
  }

  bool command() {
    if (++depth_ > kMostDepth || is_at({"coproc"})) return false;
    const std::size_t first = at_;
    if (accept({"time"})) accept({"-p"});
    bool is_sound = false;
    if (is_at({"{", "(", "if", "while", "until", "for", "select", "case", "[["}) || peek().starts_with("((")) {
      is_sound = compound() && redirections();
    } else if (accept({"function"}) || begins_function()) {
      is_sound = function();
    } else {
      is_sound = simple(first);
    }
    --depth_;
    return is_sound;
  }

  bool compound() {
    if (accept({"{"})) return list() && accept({"}"});
    if (accept({"("})) return list() && accept({")"});
    if (accept({"if"})) return branches();
    if (accept({"while", "until"})) return condition() && loop_body();
    if (accept({"for", "select"})) return loop_head() && loop_body();
    if (accept({"case"})) return cases();
    if (!accept({"[["})) return word();
    while (!is_at({"", "]]"})) ++at_;
    return accept({"]]"});
  }

  bool branches() {
    do {
      if (!condition() || !accept({"then"}) || !list()) return false;
    } while (accept({"elif"}));
    return (!accept({"else"}) || list()) && accept({"fi"});
  }

  bool loop_head() {
    if (!word()) return false;
    skip_newlines();
    if (accept({"in"})) {
      while (word()) continue;
    }
    accept({";"});
    skip_newlines();
    return true;
  }

  bool loop_body() { return accept({"do"}) && list() && accept({"done"}); }

  bool cases() {
    if (!word()) return false;
    skip_newlines();
    if (!accept({"in"})) return false;
    for (skip_newlines(); !accept({"esac"}); skip_newlines()) {
      accept({"("});
      while (word() || accept({"|"})) continue;
      if (!accept({")"}) || !list()) return false;
      if (!accept({";;", ";&", ";;&"})) return accept({"esac"});
    }
    return true;
  }

  [[nodiscard]] bool begins_function() const {
    return !peek().ends_with('=') && (peek(1) == "()" || (peek(1) == "(" && peek(2) == ")"));
  }

  bool function() {
    if (at_++ >= tokens_.size()) return false;
    if (!accept({"()"}) && peek() == "(" && peek(1) == ")") at_ += 2;
    skip_newlines();
    const std::size_t statements = structure_.statements.size();
    const bool is_sound = command();
    structure_.statements.resize(statements);
    return is_sound;
  }

  // With the parentheses of an array or of a pattern, as in a=(1 2) and @(a|b).
  bool word() {
    if (!is_at(ShellToken::Kind::kWord)) return false;
    ++at_;
    if (!is_at({"(", "()"}) || tokens_[at_].start != tokens_[at_ - 1].end) return true;
    int open = 0;
    do {
      open += (is_at({"("}) ? 1 : 0) - (is_at({")"}) ? 1 : 0);
    } while (++at_ < tokens_.size() && open > 0);
    return open == 0;
  }

  // False only for a redirection without its word. A here-document's token includes its word.
  bool redirections() {
    while (is_at(ShellToken::Kind::kRedirection) || is_at(ShellToken::Kind::kRedirectionPart)) {
      if (tokens_[at_++].kind == ShellToken::Kind::kRedirection && !word()) return false;
    }
    return true;
  }

  bool simple(std::size_t first) {
    SimpleCommand command;
    const std::size_t own_first = at_;
    while (redirections()) {
      const std::size_t start = at_;
      if (!word()) {
        if (at_ == own_first) return false;
        command.extent = from(first);
        structure_.commands.push_back(std::move(command));
        return true;
      }
      if (!command.words.empty() || !is_shell_assignment(from(start).in(text_))) command.words.push_back(from(start));
    }
    return false;
  }

  std::string_view text_;
  std::span<const ShellToken> tokens_;
  ShellStructure& structure_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

std::optional<ShellStructure> parse_shell(std::string_view marked, const ShellScript& scanned) {
  if (!scanned.unclosed.empty()) return std::nullopt;
  ShellStructure structure;
  for (const std::vector<ShellToken>& tokens : scanned.substitutions) {
    if (!StructureParser(marked, tokens, structure).parse()) return std::nullopt;
  }
  structure.statements.clear();
  if (!StructureParser(marked, scanned.tokens, structure).parse()) return std::nullopt;
  return structure;
}

}  // namespace trimtab
