#include "store/sha256.h"

// The SHA256_Init family, unlike its successor, adds almost nothing to a static binary.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

namespace trimtab {

Sha256::Sha256() : context_(std::make_unique<SHA256_CTX>()) { SHA256_Init(context_.get()); }

Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) { SHA256_Update(context_.get(), bytes.data(), bytes.size()); }

std::string Sha256::finish() {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), context_.get());
  std::string text;
  for (const unsigned char byte : digest) text.append({kDigits[byte / 16], kDigits[byte % 16]});
  return text;
}

}  // namespace trimtab
