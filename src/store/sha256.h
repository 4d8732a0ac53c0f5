#pragma once
#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace trimtab {

// An incremental SHA-256, for content that comes in pieces.
class Sha256 {
 public:
  Sha256();
  Sha256(const Sha256&) = delete;
  Sha256& operator=(const Sha256&) = delete;
  ~Sha256();

  void add(std::string_view bytes);
  // Returns the hash as 64 hexadecimal digits.
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st> context_;
};

}  // namespace trimtab
