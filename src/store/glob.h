#pragma once
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace trimtab {

// A pattern of .gitignore's kind: * ? [...] ** and backslash, over bytes. A malformed one matches nothing, as in git.
// Matching takes at most the pattern's length times the path's.
class Glob {
 public:
  explicit Glob(std::string_view pattern);

  // Whether the pattern matches the whole path.
  [[nodiscard]] bool matches(std::string_view path) const;

 private:
  // One element of the pattern.
  struct Token {
    // What a token matches.
    enum class Kind : std::uint8_t {
      kOne,      // one of `bytes`
      kMany,     // any number of them
      kFolders,  // nothing, or anything that ends in a slash
    };

    Kind kind = Kind::kOne;
    std::bitset<256> bytes;
  };

  std::vector<Token> tokens_;
};

}  // namespace trimtab
