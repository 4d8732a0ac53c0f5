#pragma once
// The variables by which numerical libraries are told how many threads to start.
#include <array>
#include <string_view>

namespace trimtab {

inline constexpr std::string_view kOpenMpThreads = "OMP_NUM_THREADS";
inline constexpr std::array<std::string_view, 6> kThreadVariables = {kOpenMpThreads,           "MKL_NUM_THREADS",
                                                                     "OPENBLAS_NUM_THREADS",   "NUMEXPR_NUM_THREADS",
                                                                     "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS"};

// Whether the variable's library obeys OMP_NUM_THREADS as long as the variable is unset. A default for such a variable
// would overrule a user who has set only OMP_NUM_THREADS.
inline bool follows_openmp(std::string_view variable) {
  return variable == "MKL_NUM_THREADS" || variable == "OPENBLAS_NUM_THREADS" || variable == "NUMEXPR_NUM_THREADS";
}

}  // namespace trimtab
