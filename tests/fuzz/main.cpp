// libFuzzer's entry point. $FUZZ_TARGET chooses the reader.
#include <algorithm>
#include <cstdint>

#include "core/error.h"
#include "fuzz/targets.h"
#include "os/process.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace trimtab;
  static const auto kTarget =
      std::ranges::find(fuzz::targets(), os::environment_variable("FUZZ_TARGET").value_or(""), &fuzz::Target::name);
  require(kTarget != fuzz::targets().end(), "FUZZ_TARGET names a folder of tests/fuzz/inputs");
  kTarget->read({reinterpret_cast<const char*>(data), size});
  return 0;
}
