#pragma once
// What a sweep has learnt from one source of `learn_from`. The journal holds it, so the source itself may go away.
#include <cstdint>
#include <string>
#include <vector>

#include "core/value.h"

namespace trimtab {

inline constexpr std::size_t kMostSources = 8;

// One trial of a source.
struct EarlierTrial {
  Value::List values;  // for each of the source's `parameters`; null where the trial had no such parameter
  double score = 0;    // lower is better; over all of the source's trials the mean is 0 and the variance 1
  std::int64_t runs = 1;
};

// Where a source's best trials stood at one step of their curves.
struct EarlyStanding {
  std::int64_t step = 0;
  double share_ahead = 0;  // of the source's trials; near 0 where the ranks at this step foretell the final ones
};

// What a source's learning curves show of how early a trial can be judged.
struct CurveLesson {
  std::int64_t last_step = 0;
  std::int64_t curve_count = 0;
  std::vector<EarlyStanding> standings;  // in order of step; empty if the source has too few curves

  [[nodiscard]] bool is_blank() const { return standings.empty(); }
};

// A bounded sample of a source's trials, in the source's own units.
struct EarlierSweep {
  std::string name;
  Value entry;                // the entry of `learn_from` that led to the source
  bool is_from_flag = false;  // the entry is not in the config, and holds until a flag names other sources
  std::string read_for;       // the objectives and parameters of the sweep at the time of reading
  std::string objective;      // the source's, for people: "maximize accuracy"
  std::int64_t trial_count = 0;
  std::vector<std::string> parameters;  // those that the source shares with the sweep
  std::vector<std::string> ignored;     // some of the source's other parameters
  std::vector<EarlierTrial> trials;     // best first
  CurveLesson curves;
};

// The lesson as a sentence for people. It must not be blank.
std::string describe_lesson(const CurveLesson& lesson);

// The stored form. Reading throws FormatError.
Value::List stored_form_of(const std::vector<EarlierSweep>& sources);
std::vector<EarlierSweep> earlier_sweeps_from(const Value::List& stored);

}  // namespace trimtab
