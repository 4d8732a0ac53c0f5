#include "config/synonyms.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/front_end.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab::config {
namespace {

// What other tuners call one of our keys. `theirs` lists words in lower case, without _ and -.
struct KeySynonyms {
  std::string_view scope;
  std::string_view ours;
  std::string_view theirs;
};

constexpr auto kKeys = std::to_array<KeySynonyms>({
    {"", "name", "name experimentname studyname displayname"},
    {"", "command", "command cmd trialcommand program script entrypoint run"},
    {"", "function", "function fn func trainable"},
    {"", "space", "space searchspace paramspace parameters params hyperparameters config"},
    {"", "objective", "objective objectives metric primarymetric target"},
    {"", "search", "search tuner sampler searcher searchalg algorithm samplingalgorithm method"},
    {"", "scheduler", "scheduler pruner assessor earlytermination earlyterminate earlystopping"},
    {"", "executor", "executor trainingservice compute platform backend"},
    {"", "env", "env environment environmentvariables envvars"},
    {"", "code", "code trialcodedirectory codedir workingdir workdir"},
    {"", "seed", "seed randomseed randomstate"},
    {"", "start_with", "startwith pointstoevaluate enqueue initialpoints"},
    {"", "constraints", "constraints constraint"},
    {"limits", "trials",
     "trials maxtrials ntrials numtrials numsamples maxtrialnumber maxtrialnum maxtotaltrials maxevals runcap budget"},
    {"limits", "concurrency",
     "concurrency maxconcurrent maxconcurrenttrials trialconcurrency njobs jobs parallel parallelism workers"},
    {"limits", "time", "time timeout timebudgets maxexperimentduration maxexecduration duration maxtime"},
    {"limits", "trial_time", "trialtime trialtimeout maxtrialduration"},
    {"limits", "retries", "retries maxretries maxfailures"},
    {"resources", "gpus", "gpus gpu numgpus trialgpunumber gpunum gpuspertrial"},
    {"resources", "cpus", "cpus cpu numcpus cores cpuspertrial"},
    {"resources", "memory", "memory mem ram"},
    {"objective", "goal", "goal direction directions mode optimizemode"},
    {"objective", "metric", "metric name primarymetric key"},
    {"objective", "take", "take scope"},
    {"checkpoints", "keep", "keep numtokeep keepcheckpointsnum"},
    {"metrics", "patterns", "patterns regex"},
    {"parameter", "type", "type distribution kind"},
    {"parameter", "low", "low min minvalue lower minimum from start"},
    {"parameter", "high", "high max maxvalue upper maximum to stop end"},
    {"parameter", "values", "values choices options categories value"},
    {"parameter", "step", "step q stepsize"},
    {"parameter", "mean", "mean mu loc"},
    {"parameter", "sd", "sd sigma std stddev scale"},
    {"parameter", "log", "log logscale scale scaling"},
    {"parameter", "argument", "argument arg flag option format paramsformat spelling"},
    {"parameter", "when", "when if condition conditions dependson"},
    {"search", "name", "name type"},
    {"scheduler", "name", "name type"},
    {"scheduler", "max_step", "maxstep maxt maxresource maxiter maxepochs"},
    {"scheduler", "min_step", "minstep graceperiod minresource miniter nwarmupsteps startstep delayevaluation"},
    {"executor", "type", "type name platform"},
});

// The same for a word that is the value of a key.
struct WordSynonyms {
  std::string_view ours;
  std::string_view theirs;
  std::string_view with{};  // a further setting that it takes to mean the same
};

constexpr auto kWords = std::to_array<WordSynonyms>({
    {"float", "uniform real double continuous"},
    {"float", "loguniform loguniformvalues log", "'log: true', and the bounds as values, not as exponents"},
    {"float", "quniform discreteuniform", "'step'"},
    {"float", "qloguniform", "'log: true' and 'step', and the bounds as values, not as exponents"},
    {"int", "randint integer intuniform qrandint", "'low' and 'high' both included"},
    {"int", "lograndint intloguniform", "'log: true'"},
    {"choice", "categorical category enum gridsearch ordinal discrete"},
    {"choice", "bool boolean", "'values: [true, false]'"},
    {"normal", "gaussian randn"},
    {"normal", "lognormal qlognormal", "'log: true'"},
    {"normal", "qnormal qrandn", "'step'"},
    {"constant", "fixed const"},
    {"minimize", "min minimise minimum lower"},
    {"maximize", "max maximise maximum higher"},
    {"last", "final latest"},
    {"latest", "last newest"},
    {"best", "min max"},
    {"tpe", "tpesampler hyperopt bayes bayesian"},
    {"random", "randomsampler randomsearch"},
    {"grid", "gridsampler gridsearch"},
    {"sobol", "qmc qmcsampler quasirandom"},
    {"list", "batch batchtuner"},
    {"asha", "hyperband asynchyperband ashascheduler successivehalving successivehalvingpruner hyperbandpruner"},
    {"median", "medianstop medianstopping medianpruner medianstoppingrule"},
    {"none", "fifo nop noppruner off no false"},
});

bool lists(std::string_view theirs, std::string_view word) {
  std::string squeezed = lower_case(word);
  std::erase_if(squeezed, [](char character) { return character == '_' || character == '-'; });
  return is_listed(squeezed, theirs);
}

bool holds(std::span<const std::string> known, std::string_view word) {
  return std::ranges::find(known, word) != known.end();
}

std::string did_you_mean(std::string_view word) { return fmt::format("did you mean '{}'?", word); }

// Recognizes typing mistakes that YAML turns into keys, such as low:0 without a space.
KeyGuess guess_slip(std::string_view word) {
  if (const std::size_t at = word.find_first_of(":="); at != std::string_view::npos) {
    return {std::string(trim(word.substr(0, at))), fmt::format("write '{}: {}', with a colon and a space",
                                                               trim(word.substr(0, at)), trim(word.substr(at + 1)))};
  }
  if (parse_number(word)) return {"", "a comma ends a value here; write numbers as 0.5 or 1000"};
  return {};
}

}  // namespace

KeyGuess guess_key(std::string_view word, std::string_view scope, std::span<const std::string> known) {
  for (const KeySynonyms& entry : kKeys) {
    if (entry.scope == scope && lists(entry.theirs, word) && holds(known, entry.ours)) {
      return {std::string(entry.ours), did_you_mean(entry.ours)};
    }
  }
  if (KeyGuess slip = guess_slip(word); !slip.hint.empty()) return slip;
  for (const KeySynonyms& entry : kKeys) {
    const bool has_one_place = entry.scope != "parameter" && entry.ours != "name" && entry.ours != "type";
    if (scope == "parameter" || entry.scope == scope || !has_one_place || !lists(entry.theirs, word)) continue;
    if (entry.scope.empty()) return {"", fmt::format("did you mean '{}', at the top level of the file?", entry.ours)};
    if (!argument_for_key(fmt::format("{}.{}", entry.scope, entry.ours)).empty())
      return {std::string(entry.scope), fmt::format("did you mean {}=...?", entry.ours)};
    return {std::string(entry.scope),
            fmt::format("did you mean '{0}.{1}'? Write {0}: {{{1}: ...}}", entry.scope, entry.ours)};
  }
  if (known.empty()) return {"", "remove it"};
  return {closest_word(word, known).value_or(""), suggest_name(word, known, "the keys here are")};
}

std::string guess_word(std::string_view word, std::span<const std::string> known) {
  for (const WordSynonyms& entry : kWords) {
    if (!lists(entry.theirs, word) || !holds(known, entry.ours)) continue;
    return entry.with.empty() ? did_you_mean(entry.ours)
                              : fmt::format("did you mean '{}', with {}?", entry.ours, entry.with);
  }
  return suggest_name(word, known, "choose from");
}

}  // namespace trimtab::config
