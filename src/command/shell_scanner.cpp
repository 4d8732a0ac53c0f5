#include "command/shell_scanner.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include "command/placeholders.h"
#include "core/shell_words.h"
#include "document/words.h"

namespace trimtab {
namespace {

using Quoting = Slot::Quoting;
using TokenKind = ShellToken::Kind;

constexpr int kMaxNesting = 100;
constexpr std::string_view kWordEnds = " \t\n;&|()<>";
constexpr std::string_view kUseVariable =
    "assign it to a shell variable first, as in x=${{ params.x }}, and use \"$x\"";

bool is_among(char character, std::string_view set) { return set.find(character) != std::string_view::npos; }

// Where a list of commands stands in its grammar.
struct Grammar {
  std::string open;         // one letter for each unfinished construct: ( { i(f) l(oop) c(ase)
  std::string_view name;    // the current command's name; empty before that word
  bool redirected = false;  // the next word is a file's name
  bool continues = false;   // after && || | or a function's (), a newline ends nothing

  // These tell which of a command's words bash evaluates.
  std::string_view previous;       // the word before
  std::size_t previous_slots = 0;  // where that word's slots begin
  bool in_test = false;            // within [[ ... ]]
  bool in_array = false;           // within NAME=( ... )
  bool declares_code = false;      // after an option such as `declare -i`

  // Follows a word that stands where a command's name can. False if it is no reserved word.
  bool take_keyword(std::string_view word, char next) {
    const auto letter = [word](std::string_view brace, std::string_view branch, std::string_view choice) {
      return word == brace ? '{' : word == branch ? 'i' : word == choice ? 'c' : '\0';
    };
    const char closes = word == "done" ? 'l' : letter("}", "fi", "esac");
    const char opens = word == "for" || word == "while" || word == "until" ? 'l' : letter("{", "if", "case");
    if (closes != 0 && open.ends_with(closes)) open.pop_back();
    if (opens != 0 && next != ')' && next != '|') open.push_back(opens);
    if (word == "for" || word == "case") return false;
    return closes != 0 || opens != 0 || word == "then" || word == "else" || word == "elif" || word == "do" ||
           word == "!" || word == "command" || word == "builtin";
  }
};

// A here-document whose << has been read, and whose body starts after the next newline.
struct HereDocument {
  std::size_t word_start = 0;
  std::size_t word_end = 0;
  std::string delimiter;
  bool quoted = false;
  bool strips_tabs = false;
};

// A replacement of a part of the script.
struct Edit {
  std::size_t start;
  std::size_t end;
  std::string text;
};

// What holds for all placeholders below some point.
struct Surroundings {
  int depth = 0;
  int substitutions = 0;
  bool nested = false;
  bool in_backticks = false;
  bool is_unescaped_copy = false;  // the text being read is no part of the given one
  bool arithmetic = false;
  bool evaluated = false;
};

bool compares_numbers(std::string_view word) { return is_listed(word, "-eq -ne -lt -le -gt -ge"); }

// Whether bash takes a placeholder in this word for a part of a variable's name. It would run the subscript of a name
// such as a[$(...)].
bool names_variable(std::string_view word, const Grammar& grammar) {
  if (grammar.previous == "-v" && (grammar.in_test || is_listed(grammar.name, "[ test printf"))) return true;
  if (is_listed(grammar.name, "declare typeset local readonly"))
    return grammar.declares_code || word.find(kMark) < word.find('=');
  return grammar.name == "unset" || (grammar.name == "read" && !is_listed(grammar.previous, "-p -d -t -n"));
}

// As in a[1]=x, or [1]=x within an array.
bool assigns_to_subscript(std::string_view word, const Grammar& grammar) {
  const std::size_t open = word.find('[');
  const std::size_t close = std::min(word.find("]="), word.find("]+="));
  if (close == std::string_view::npos || word.find(kMark) > close || open > close) return false;
  return open == 0 ? grammar.in_array : grammar.name.empty() && is_shell_name(word.substr(0, open));
}

class Scanner {
 public:
  Scanner(std::string_view text, ShellScript& script, Surroundings around = {})
      : text_(text), script_(script), around_(around) {}

  // Reads up to the end or, in a substitution, to its closing parenthesis.
  std::vector<ShellToken> commands(bool in_substitution) {
    Grammar grammar;
    std::vector<ShellToken> tokens;
    while (at_ < text_.size()) {
      const std::size_t start = at_;
      const char next = text_[at_];
      if (next == ')' && in_substitution && grammar.open.empty()) break;
      if (skip(" ") || skip("\t") || skip("\\\n")) continue;
      if (next == '#') {
        marks_until(std::min(text_.find('\n', at_), text_.size()), Quoting::kComment);
      } else if (next == '\n') {
        tokens.push_back({TokenKind::kOperator, start, start + 1});
        newline(grammar);
      } else {
        const TokenKind kind = is_among(next, kWordEnds) ? control_operator(grammar) : command_word(grammar);
        tokens.push_back({kind, start, at_});
      }
    }
    return tokens;
  }

  [[nodiscard]] std::string edited_text() {
    std::ranges::sort(edits_, std::greater(), &Edit::start);
    std::string edited(text_);
    for (const Edit& edit : edits_) edited.replace(edit.start, edit.end - edit.start, edit.text);
    return edited;
  }

 private:
  bool skip(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void close(std::string_view closer, std::string_view opener) {
    if (!skip(closer) && script_.unclosed.empty()) script_.unclosed = opener;
  }

  void add_slot(Quoting quoting, std::string_view refusal = "", std::string_view hint = kUseVariable) {
    if (around_.evaluated && refusal.empty()) {
      refusal = "this command would run the value as shell code";
      hint = "pass the value to a program instead";
    }
    if (around_.arithmetic && quoting != Quoting::kComment) quoting = Quoting::kArithmetic;
    script_.slots.push_back({.quoting = quoting,
                             .nested = around_.nested,
                             .substitutions = around_.substitutions,
                             .refusal = refusal,
                             .hint = hint});
  }

  void marks_until(std::size_t end, Quoting quoting, std::string_view refusal = "") {
    for (; at_ < end; ++at_) {
      if (text_[at_] == kMark) add_slot(quoting, refusal);
    }
  }

  // Runs `read` under other surroundings, one level down.
  template <typename Read>
  void within(Surroundings inner, const Read& read) {
    if (++inner.depth > kMaxNesting) {
      marks_until(text_.size(), Quoting::kBare, "it is nested too deeply");
      return;
    }
    const Surroundings outer = std::exchange(around_, inner);
    read();
    around_ = outer;
  }

  [[nodiscard]] Surroundings for_new_commands() const {
    return {.depth = around_.depth,
            .substitutions = around_.substitutions + 1,
            .nested = around_.nested,
            .in_backticks = around_.in_backticks,
            .is_unescaped_copy = around_.is_unescaped_copy};
  }

  void newline(Grammar& grammar) {
    ++at_;
    for (const HereDocument& document : std::exchange(pending_, {})) here_document_body(document);
    grammar.name = "";
    if (around_.depth == 0 && grammar.open.empty() && !grammar.continues) script_.command_ends.push_back(at_);
  }

  bool skip_any(std::initializer_list<std::string_view> tokens) {
    return std::ranges::any_of(tokens, [this](std::string_view token) { return skip(token); });
  }

  TokenKind control_operator(Grammar& grammar) {
    if (skip_any({"<(", ">("})) {
      grammar.redirected = false;
      substitution();
      return TokenKind::kWord;
    }
    if (text_.compare(at_, 3, "<<<") != 0 && skip("<<")) {
      here_document_word();
      return TokenKind::kRedirectionPart;
    }
    if (skip_any({"<<<", "&>>", "&>", ">&", "<&", ">|", ">>", "<>", "<", ">"})) {
      grammar.redirected = true;
      return TokenKind::kRedirection;
    }
    if ((grammar.name.empty() || grammar.name == "for") && !grammar.in_test && skip("((")) {
      arithmetic('(', ')', 2);
      return TokenKind::kWord;
    }
    grammar.in_array = text_[at_] == '(' && at_ > 0 && text_[at_ - 1] == '=';
    grammar.continues = skip_any({"&&", "||", "|&", "|", "()"});
    grammar.name = "";
    grammar.redirected = false;
    if (grammar.continues || skip_any({";;&", ";;", ";&"})) return TokenKind::kOperator;
    if (text_[at_] == '(') grammar.open.push_back('(');
    if (text_[at_] == ')' && grammar.open.ends_with('(')) grammar.open.pop_back();
    ++at_;
    return TokenKind::kOperator;
  }

  TokenKind command_word(Grammar& grammar) {
    const std::size_t start = at_;
    const std::size_t first_slot = script_.slots.size();
    Surroundings inner = around_;
    inner.evaluated = grammar.name == "eval" || grammar.name == "trap" || grammar.name == "alias";
    inner.arithmetic = grammar.name == "let";
    within(inner, [this] { unquoted(kWordEnds); });
    const std::string_view word = text_.substr(start, at_ - start);
    const char next = at_ < text_.size() ? text_[at_] : '\n';
    grammar.continues = false;
    if (std::exchange(grammar.redirected, false)) return TokenKind::kWord;
    if (word.size() == 1 && is_among(word[0], "0123456789") && is_among(next, "<>")) return TokenKind::kRedirectionPart;
    if (word == std::string_view(&kMark, 1) && script_.slots.back().quoting == Quoting::kBare) {
      script_.slots.back().quoting = Quoting::kWord;
      script_.slots.back().names_command = grammar.name.empty();
    }
    guard_against_bash(grammar, word, first_slot);
    if (grammar.name == "case" && word == "in") {
      grammar.name = "";
    } else if (grammar.name.empty() && !grammar.take_keyword(word, next) && !is_shell_assignment(word)) {
      grammar.name = word;
    }
    return TokenKind::kWord;
  }

  // Bash evaluates some words that sh takes as they are. The slots of this word begin at `first_slot`.
  void guard_against_bash(Grammar& grammar, std::string_view word, std::size_t first_slot) {
    const bool is_comparison = grammar.in_test && compares_numbers(word);
    const bool is_number =
        is_comparison || (grammar.in_test && compares_numbers(grammar.previous)) || assigns_to_subscript(word, grammar);
    for (Slot& slot : std::span(script_.slots).subspan(is_comparison ? grammar.previous_slots : first_slot)) {
      if (slot.substitutions > around_.substitutions) continue;
      const bool is_evaluated = is_number ? slot.quoting == Quoting::kSingle : names_variable(word, grammar);
      if (is_evaluated && slot.refusal.empty()) {
        slot.refusal = "bash would evaluate the value here";
        slot.hint = "pass the value to a program instead";
      }
      if (is_number) slot.quoting = Quoting::kArithmetic;
    }
    const bool is_code_option = word.starts_with('-') && word.find_first_of("inaA") != std::string_view::npos;
    grammar.declares_code = !grammar.name.empty() && (grammar.declares_code || is_code_option);
    grammar.in_test = word != "]]" && (grammar.in_test || (grammar.name.empty() && word == "[["));
    grammar.previous = word;
    grammar.previous_slots = first_slot;
  }

  void unquoted(std::string_view ends) {
    while (at_ < text_.size() && !is_among(text_[at_], ends)) {
      if (skip("$'")) {
        dollar_quoted();
      } else if (skip("'")) {
        marks_until(std::min(text_.find('\'', at_), text_.size()), Quoting::kSingle);
        close("'", "'");
      } else if (skip("\"")) {
        double_quoted();
      } else {
        expanding_step(Quoting::kBare);
      }
    }
  }

  void double_quoted() {
    while (at_ < text_.size() && text_[at_] != '"') expanding_step(Quoting::kDouble);
    close("\"", "\"");
  }

  void dollar_quoted() {
    std::size_t end = at_;
    while (end < text_.size() && text_[end] != '\'') end += text_[end] == '\\' ? 2 : 1;
    marks_until(std::min(end, text_.size()), Quoting::kSingle, "shells disagree on what $'...' means");
    close("'", "$'");
  }

  // Reads one character or expansion, where $, ` and \ are special.
  void expanding_step(Quoting quoting) {
    if (skip("\\")) {
      if (at_ == text_.size()) return;
      if (text_[at_++] == kMark) {
        add_slot(quoting, "the backslash before it would undo its quoting",
                 "remove or double the backslash; for the literal text ${{ write $${{");
      }
    } else if (skip("`")) {
      backticks(quoting == Quoting::kDouble);
    } else if (skip("$((")) {
      arithmetic('(', ')', 2);
    } else if (skip("$[")) {
      arithmetic('[', ']', 1);
    } else if (skip("$(")) {
      substitution();
    } else if (skip("${")) {
      parameter_expansion(quoting);
    } else if (!skip("$$")) {
      marks_until(at_ + 1, quoting);
    }
  }

  void keep_substitution(std::vector<ShellToken> tokens) {
    if (!around_.is_unescaped_copy) script_.substitutions.push_back(std::move(tokens));
  }

  void substitution() {
    std::vector<HereDocument> outer = std::exchange(pending_, {});
    within(for_new_commands(), [this] { keep_substitution(commands(true)); });
    pending_ = std::move(outer);
    close(")", "$(");
  }

  // Reads on from "((" or "$[", which leave so many brackets open. What a command within prints is evaluated too, but
  // that is the command's doing.
  void arithmetic(char opener, char closer, int open) {
    Surroundings inner = around_;
    inner.arithmetic = true;
    within(inner, [&] {
      while (open > 0 && at_ < text_.size()) {
        open += (text_[at_] == opener ? 1 : 0) - (text_[at_] == closer ? 1 : 0);
        expanding_step(Quoting::kText);
      }
    });
  }

  // Reads on from "${".
  void parameter_expansion(Quoting quoting) {
    if (at_ < text_.size() && is_among(text_[at_], "#!@*?-$")) ++at_;
    while (at_ < text_.size() && (std::isalnum(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '_'))
      ++at_;
    skip(":");
    const char operation = at_ < text_.size() ? text_[at_] : '}';
    const bool gives_default = is_among(operation, "-=+?");
    Surroundings inner = around_;
    inner.nested = true;
    // What is left are bash's subscripts and offsets, which it evaluates.
    inner.arithmetic = inner.arithmetic || (!gives_default && !is_among(operation, "#%/"));
    within(inner, [&] {
      if (quoting == Quoting::kBare || !gives_default) unquoted("}");
      while (at_ < text_.size() && text_[at_] != '}') {
        if (skip("\"")) {
          double_quoted();
        } else {
          expanding_step(Quoting::kText);
        }
      }
    });
    close("}", "${");
  }

  // The shell takes one level of backslashes off, and reads what is left as a script.
  void backticks(bool in_double_quotes) {
    const std::size_t start = at_;
    std::string script;
    for (; at_ < text_.size() && text_[at_] != '`'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size() &&
          is_among(text_[at_ + 1], in_double_quotes ? "$`\\\"" : "$`\\")) {
        ++at_;
      }
      script.push_back(text_[at_]);
    }
    const bool is_copy = around_.is_unescaped_copy || script.size() != at_ - start;
    Scanner inner(is_copy ? std::string_view(script) : text_.substr(0, at_), script_,
                  {.depth = around_.depth + 1,
                   .substitutions = around_.substitutions + 1,
                   .nested = true,
                   .in_backticks = true,
                   .is_unescaped_copy = is_copy});
    inner.at_ = is_copy ? 0 : start;
    inner.keep_substitution(inner.commands(false));
    close("`", "`");
  }

  void here_document_word() {
    HereDocument document{.strips_tabs = skip("-")};
    while (at_ < text_.size() && is_among(text_[at_], " \t")) ++at_;
    document.word_start = at_;
    for (char quote = 0; at_ < text_.size() && (quote != 0 || !is_among(text_[at_], kWordEnds));) {
      const char next = text_[at_];
      const bool quotes = quote != 0 ? next == quote : is_among(next, "'\"\\");
      if (quotes && next != '\\') quote = quote == 0 ? next : '\0';
      if (!quotes) document.delimiter.push_back(next);
      document.quoted = document.quoted || quotes;
      marks_until(at_ + 1, Quoting::kBare, "the shell expands nothing in a here-document's delimiter");
    }
    document.word_end = at_;
    pending_.push_back(std::move(document));
  }

  void here_document_body(const HereDocument& document) {
    std::size_t end = at_;
    std::size_t after = at_;
    for (bool ended = false; !ended; end = ended ? end : after) {
      if (end == text_.size()) {
        if (script_.unclosed.empty()) script_.unclosed = "<<" + document.delimiter;
        break;
      }
      std::string_view line = text_.substr(end, text_.find('\n', end) - end);
      after = std::min(end + line.size() + 1, text_.size());
      while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      ended = line == document.delimiter;
    }
    if (document.quoted) {
      unquote_here_document(document, end);
    } else {
      Surroundings inner = for_new_commands();
      ++inner.depth;
      Scanner body(text_.substr(0, end), script_, inner);
      for (body.at_ = at_; body.at_ < end;) body.expanding_step(Quoting::kText);
      edits_.insert(edits_.end(), body.edits_.begin(), body.edits_.end());
    }
    at_ = end;
    marks_until(after, Quoting::kComment);
  }

  // Nothing expands in a quoted here-document, so it becomes an unquoted one with all else escaped.
  void unquote_here_document(const HereDocument& document, std::size_t end) {
    const std::string_view body = text_.substr(at_, end - at_);
    if (body.find(kMark) == std::string_view::npos) return;
    if (around_.in_backticks || !is_shell_name(document.delimiter)) {
      marks_until(end, Quoting::kText, "this here-document is quoted, and within `...` or with an unusual delimiter");
      return;
    }
    std::string escaped;
    for (const char character : body) {
      if (is_among(character, "\\$`")) escaped.push_back('\\');
      escaped.push_back(character);
    }
    edits_.push_back({document.word_start, document.word_end, document.delimiter});
    edits_.push_back({at_, end, std::move(escaped)});
    marks_until(end, Quoting::kText);
  }

  std::string_view text_;
  ShellScript& script_;
  Surroundings around_;
  std::size_t at_ = 0;
  std::vector<HereDocument> pending_;  // their bodies start after the next newline
  std::vector<Edit> edits_;
};

}  // namespace

ShellScript scan_shell(std::string_view marked) {
  ShellScript script;
  Scanner scanner(marked, script);
  script.tokens = scanner.commands(false);
  script.text = scanner.edited_text();
  return script;
}

}  // namespace trimtab
