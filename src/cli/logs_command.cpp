#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "executors/executor.h"
#include "os/file.h"
#include "os/watch.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

// Other hosts' writes, and the death of a controller, raise no notification.
constexpr Millis kLookAgain = 500;

// Gives each part of a growing log once. A log that reaches its cap is cut in the middle and moves up; the reader
// then finds its place again by the text that it gave last.
class LogReader {
 public:
  explicit LogReader(std::string path) : path_(std::move(path)) {}

  std::string read_new() {
    if (!os::is_file(path_)) return "";
    const os::File file = os::File::open_to_read(path_);
    std::string text = read_from(file, offset_ - std::ssize(last_seen_));
    std::size_t start = last_seen_.size();
    if (text.starts_with(last_seen_)) {
      offset_ += std::ssize(text) - std::ssize(last_seen_);
    } else {
      text = read_from(file, 0);
      offset_ = std::ssize(text);
      const std::size_t place = text.rfind(last_seen_);
      start =
          place != std::string::npos ? place + last_seen_.size() : std::min(text.rfind("\n[trimtab: "), text.size());
    }
    last_seen_ = text.substr(text.size() - std::min(text.size(), kRemembered));
    return text.substr(start);
  }

 private:
  static constexpr std::size_t kRemembered = 256;

  static std::string read_from(const os::File& file, std::int64_t offset) {
    std::string text(static_cast<std::size_t>(std::max<std::int64_t>(0, file.size() - offset)), '\0');
    text.resize(file.read_at(offset, text));
    return text;
  }

  std::string path_;
  std::int64_t offset_ = 0;
  std::string last_seen_;
};

void print_part(const Arguments& arguments, std::int64_t attempt, const std::string& text) {
  if (text.empty()) return;
  if (arguments.wants_json()) {
    print(to_json(Value::map({{"attempt", attempt}, {"text", text}})) + "\n");
  } else {
    print_verbatim(text);
  }
}

void follow(const Arguments& arguments, const std::string& state_dir, TrialId id) {
  const std::optional<std::int64_t> only = arguments.count("attempt");
  os::FileWatch watch;
  watch.add(os::parent_path(layout::log_file(state_dir, {})));
  Journal journal = Journal::open_to_read(state_dir);
  AttemptKey key{id, only.value_or(0), arguments.count("rank").value_or(0)};
  LogReader reader(layout::log_file(state_dir, key));
  while (true) {
    const bool can_grow = holder_of(state_dir) || agent_is_alive(state_dir);
    const Trial trial = journal.load_run(id);
    print_part(arguments, key.attempt, reader.read_new());
    if (key < trial.key() && !only) {
      reader = LogReader(layout::log_file(state_dir, {id, ++key.attempt, key.rank}));
      print_note(fmt::format("--- attempt {} ---", key.attempt));
    } else if (!trial.is_live() || !can_grow || key < trial.key()) {
      return;
    } else {
      watch.wait(kLookAgain);
    }
  }
}

}  // namespace

int logs_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 1, 1);
  const ExperimentViews views(locate(arguments, target));
  const Trial& whole = views.experiment().trial(ids_of(target).front());
  const Trial& trial = chosen_run(whole, arguments.count("run"), views.spec());
  if (whole.runs.size() > 1 && !arguments.has("run") && !arguments.wants_json())
    print_note(fmt::format("--- run {} of {}; --run N shows another ---", run_number(trial.id),
                           count_of(std::ssize(whole.runs), "run")));
  const std::int64_t attempts = std::ssize(trial.attempts);
  const std::optional<std::int64_t> only = arguments.count("attempt");
  if (only >= attempts)
    throw InputError(
        fmt::format("trial {} has had {}, numbered from 0", id_in_words(trial.id), count_of(attempts, "attempt")));
  const std::int64_t rank = arguments.count("rank").value_or(0);
  std::int64_t workers = views.spec().workers.of(trial.params);
  for (const Attempt& attempt : trial.attempts) workers = std::max(workers, attempt.size());
  if (rank >= workers)
    throw InputError(
        fmt::format("trial {} has {}, numbered from 0", id_in_words(trial.id), count_of(workers, "worker")));
  if (arguments.has("follow")) {
    follow(arguments, views.state_dir(), trial.id);
    return kDone;
  }

  Value all = Value::list();
  for (std::int64_t attempt = only.value_or(0); attempt <= only.value_or(attempts - 1); ++attempt) {
    const std::string text = LogReader(layout::log_file(views.state_dir(), {trial.id, attempt, rank})).read_new();
    if (arguments.wants_json()) {
      all.push(Value::map({{"attempt", attempt}, {"text", text}}));
      continue;
    }
    if (attempts > 1 && !only) print_note(fmt::format("--- attempt {} ---", attempt));
    print_part(arguments, attempt, text);
  }
  if (arguments.wants_json()) print_json(all);
  if (attempts == 0) print_note(fmt::format("Trial {} has not run here.", id_in_words(trial.id)));
  return kDone;
}

}  // namespace trimtab
