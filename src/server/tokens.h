#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace trimtab::server {

// What a token lets its holder do, from least to most.
enum class Right : std::uint8_t { kNone, kRead, kSteer };

// The tokens that a server takes. The one that reads does not reveal the one that steers.
class Tokens {
 public:
  Tokens() = default;
  // `steering` is the user's own token. The reading token follows from it, so it too outlasts a restart.
  static Tokens chosen(const std::string& steering);
  // New tokens, signed with a key that all of this user's servers on this host share.
  static Tokens random();

  // The token that gives this right, which is kRead or kSteer.
  [[nodiscard]] const std::string& granting(Right right) const { return right == Right::kSteer ? steering_ : reading_; }
  [[nodiscard]] Right right_of(std::string_view token) const;
  // The right that the token gave on another of this user's servers. Others may have seen such a token since, in a
  // job's output or by listening on the vacant port, so it must count only on the user's own connections.
  [[nodiscard]] Right earlier_right_of(std::string_view token) const;

 private:
  std::string steering_;
  std::string reading_;
  std::string key_;  // empty if earlier tokens count for nothing
};

}  // namespace trimtab::server
