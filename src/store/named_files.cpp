#include "store/named_files.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "os/file.h"
#include "store/glob.h"

namespace trimtab {
namespace {

bool matches_any(std::string_view patterns, std::string_view text) {
  return std::ranges::any_of(split(patterns, ' '), [text](const std::string& one) { return Glob(one).matches(text); });
}

bool is_interpreter(const std::string& path) {
  return matches_any(
      "python python[0-9] python[0-9].[0-9] python[0-9].[0-9][0-9] pypy* sh bash dash zsh env node "
      "Rscript julia java perl ruby",
      os::file_name(path));
}

bool is_system_path(const std::string& path) {
  return matches_any("/bin/* /sbin/* /usr/bin/* /usr/sbin/* /usr/local/bin/* /etc/** /proc/** /sys/** /dev/* /dev/fd/*",
                     path);
}

bool is_output_option(std::string_view option) {
  return matches_any("-o *out *out[-_]* *outfile *output* log --log *log[-_]* *logfile *save* *result* *report*",
                     option) &&
         !matches_any("*dropout *layout *timeout *holdout", option);
}

// A shell line's words without their quotes. Operators are words too: ">" and "<", and ";" for all that end a command.
std::vector<std::string> split_line(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char next = line[at];
    if (line.substr(at).starts_with("${{")) {
      at = std::min(line.find("}}", at), line.size()) + 1;
      words.back() += "${{}}";
    } else if (next == '\\' && quote != '\'' && at + 1 < line.size()) {
      if (line[++at] != '\n') words.back().push_back(line[at]);
    } else if (quote != 0 ? next == quote : next == '\'' || next == '"') {
      quote = quote == 0 ? next : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;&|()<>`").find(next) == std::string_view::npos) {
      words.back().push_back(next);
      if (quote == 0 && words.back() == "#") {
        words.back().clear();
        at = std::min(line.find('\n', at), line.size()) - 1;
      }
    } else {
      if (next != ' ' && next != '\t') words.emplace_back(1, next == '<' || next == '>' ? next : ';');
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

// Goes through the words of shell commands, and collects those that may be paths to read.
class PathCollector {
 public:
  void read(const std::vector<std::string>& words) {
    std::string program;
    std::string previous;
    for (const std::string& word : words) {
      if (word == ";") {
        program.clear();
      } else if (previous == ">") {
        written_.insert(located(word));
      } else if (program.empty() && word.find('=') == std::string::npos) {
        if (!matches_any("if then else elif do while until ! { exec time", word)) program = os::file_name(word);
        if (word.find('/') != std::string::npos) add(word);
      } else if (word != ">" && word != "<") {
        read_argument(program, previous, word);
      }
      previous = word;
    }
  }

  std::vector<std::string> paths() {
    std::erase_if(named_, [this](const std::string& path) { return written_.contains(path); });
    return {named_.begin(), named_.end()};
  }

 private:
  void read_argument(const std::string& program, const std::string& previous, const std::string& word) {
    const std::size_t equals = word.find('=');
    if (matches_any("-c -[a-z]c", previous) && matches_any("sh bash dash zsh", program)) {
      read(split_line(word));
    } else if (previous == "cd") {
      add(word);
      folder_ = located(word) + "/";
    } else if (previous == "-m") {
      add_module(word, "/__main__.py");
    } else if (previous == "trimtab.call") {
      const std::string module = word.substr(0, word.rfind(':'));
      module.ends_with(".py") ? add(module) : add_module(module, "/__init__.py");
    } else if (matches_any("tee touch rm mkdir mv test \\[ \\[\\[", program) ||
               (previous.starts_with('-') && is_output_option(previous) && !looks_like_source(word))) {
      if (!looks_like_source(word)) written_.insert(located(word));
    } else if (equals != std::string::npos && is_output_option(word.substr(0, equals))) {
      written_.insert(located(word.substr(equals + 1)));
    } else if (program != "echo" && program != "printf") {
      add(word);
      if (equals != std::string::npos) add(word.substr(equals + 1));
    }
  }

  void add_module(const std::string& name, const char* in_package) {
    const std::string module = join(split(name, '.'), "/");
    for (const char* root : {"", "src/"}) {
      for (const char* ending : {".py", in_package}) add(root + module + ending);
    }
  }

  [[nodiscard]] std::string located(std::string_view path) const {
    while (path.starts_with("./")) path.remove_prefix(2);
    return (path.starts_with('/') ? "" : folder_) + std::string(path);
  }

  void add(const std::string& word) {
    constexpr std::size_t kLongestPath = 1024;
    const bool literal = !word.empty() && word.size() < kLongestPath && word.find_first_of("$\n") == std::string::npos;
    if (literal && !word.starts_with('-') && !is_interpreter(word) && !is_system_path(word))
      named_.insert(located(word));
  }

  std::string folder_;  // where `cd` has led
  std::set<std::string> named_;
  std::set<std::string> written_;
};

}  // namespace

std::vector<std::string> paths_named_by(const Spec& spec) {
  PathCollector collector;
  for (const std::string& line : spec.setup) collector.read(split_line(line));
  collector.read(spec.command.words.empty() ? split_line(spec.command.line) : spec.command.words);
  return collector.paths();
}

bool looks_like_source(const std::string& path) {
  return matches_any(
      "*.py *.sh *.bash *.[Rr] *.jl *.js *.ts *.rb *.pl *.lua *.m *.ipynb *.yaml *.yml *.toml *.ini *.cfg",
      os::file_name(path));
}

}  // namespace trimtab
