#include "server/tokens.h"

#include <fmt/core.h>

#include "os/file.h"
#include "os/socket.h"
#include "store/sha256.h"
#include "store/state_folder.h"

namespace trimtab::server {
namespace {

constexpr std::size_t kTokenLength = 32;
constexpr std::size_t kNonceLength = 16;

// Compares in constant time, so that the time taken does not reveal the secret.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size() || secret.empty()) return false;
  unsigned difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at) difference |= static_cast<unsigned char>(given[at] ^ secret[at]);
  return difference == 0;
}

std::string signature(std::string_view key, Right right, std::string_view nonce) {
  Sha256 hash;
  hash.add(fmt::format("{} {} {}", right == Right::kSteer ? "steer" : "read", nonce, key));
  return hash.finish();
}

// The token's first half is the nonce, and its second half a signature.
std::string signed_token(std::string_view key, Right right, std::string_view drawn) {
  const std::string nonce(drawn.substr(0, kNonceLength));
  return (nonce + signature(key, right, nonce)).substr(0, kTokenLength);
}

// Without a place to keep the key, each server has one of its own.
std::string users_key() try {
  const std::string path = os::runtime_dir() + "/dashboard.key";
  if (os::try_read_file(path).value_or("").size() != kTokenLength) os::write_file_atomically(path, new_experiment_id());
  const std::string key = os::read_file(path);
  return key.size() == kTokenLength ? key : new_experiment_id();
} catch (const std::runtime_error&) {
  return new_experiment_id();
}

}  // namespace

Tokens Tokens::chosen(const std::string& steering) {
  Tokens tokens;
  tokens.steering_ = steering;
  tokens.reading_ = signature(steering, Right::kRead, "").substr(0, kTokenLength);
  return tokens;
}

Tokens Tokens::random() {
  Tokens tokens;
  tokens.key_ = users_key();
  tokens.steering_ = signed_token(tokens.key_, Right::kSteer, new_experiment_id());
  tokens.reading_ = signed_token(tokens.key_, Right::kRead, new_experiment_id());
  return tokens;
}

Right Tokens::right_of(std::string_view token) const {
  if (is_same_secret(token, steering_)) return Right::kSteer;
  return is_same_secret(token, reading_) ? Right::kRead : Right::kNone;
}

Right Tokens::earlier_right_of(std::string_view token) const {
  for (const Right right : {Right::kSteer, Right::kRead}) {
    if (!key_.empty() && is_same_secret(token, signed_token(key_, right, token))) return right;
  }
  return Right::kNone;
}

}  // namespace trimtab::server
