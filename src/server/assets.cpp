#include "server/assets.h"

#include <zstd.h>

#include <array>
#include <memory>

#include "core/error.h"

namespace trimtab::server {
namespace {

std::string unpacked(std::string_view packed) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string text;
  std::array<char, 65536> buffer;
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  for (std::size_t left = packed.size(); left != 0;) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    left = ZSTD_decompressStream(context.get(), &output, &input);
    require(ZSTD_isError(left) == 0, "an embedded file is sound");
    text.append(buffer.data(), output.pos);
  }
  return text;
}

}  // namespace

const std::string& dashboard_page() {
  static const std::string kPage = unpacked(packed_dashboard());
  return kPage;
}

const std::string& openapi_yaml() {
  static const std::string kText = unpacked(packed_openapi());
  return kText;
}

}  // namespace trimtab::server
