#include "executors/client_calls.h"

#include <algorithm>

#include "core/text.h"

namespace trimtab {
namespace {

std::string cut_to_reason(std::string_view text) {
  constexpr std::size_t kLongest = 600;
  return valid_utf8(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

// Such as "E0102 15:04:05.000 memcache.go:265] ...", which kubectl repeats in plainer words.
bool is_client_log_line(std::string_view line) { return line.starts_with("Warning:") || mentions(line, {".go:"}); }

}  // namespace

void ClientCalls::run(os::Subprocess::Task task) {
  waiting_.push_back(std::move(task));
  start_next();
}

void ClientCalls::run_all(std::map<std::string, os::Subprocess::Task> tasks,
                          const std::function<void(const Results&)>& done) {
  if (tasks.empty()) return done({});
  const auto results = std::make_shared<Results>();
  for (auto& [key, task] : tasks) {
    task.on_end = [results, key, count = tasks.size(), done](const os::ProgramResult& call) {
      results->emplace(key, call);
      if (results->size() == count) done(*results);
    };
    run(std::move(task));
  }
}

void ClientCalls::start_next() {
  if (waiting_.empty() || running_.size() >= most_at_once_) return;
  os::Subprocess::Task task = std::move(waiting_.front());
  waiting_.pop_front();
  const auto slot = running_.emplace(running_.end());
  task.on_end = [this, slot, on_end = std::move(task.on_end)](const os::ProgramResult& call) {
    running_.erase(slot);
    start_next();
    on_end(call);
  };
  slot->emplace(*loop_, std::move(task));
}

std::string run_or_throw(os::Subprocess::Task task) {
  const std::string program = task.program.argv.front();
  const os::ProgramResult call = os::run_task(std::move(task));
  if (!call.succeeded()) throw std::runtime_error(program + " failed: " + error_summary(call, program));
  return call.output;
}

std::string error_summary(const os::ProgramResult& call, std::string_view program) {
  const std::string name(program);
  if (call.timed_out) return name + " gave no answer in time";
  std::vector<std::string> lines;
  for (const std::string& line : split(call.errors, '\n')) {
    std::string_view text = trim(line);
    for (const std::string& prefix : {name + ": ", std::string("error: ")}) {
      if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
    }
    const bool is_repeat = !lines.empty() && lines.back() == text;
    if (!text.empty() && !is_repeat && !is_client_log_line(text)) lines.emplace_back(text);
  }
  if (!lines.empty()) return cut_to_reason(join(lines, "; "));
  if (!trim(call.errors).empty()) return last_line_of(call.errors);
  return call.status.signal != 0 ? name + " was killed by " + os::signal_name(call.status.signal)
                                 : name + " exited with code " + std::to_string(call.status.code);
}

bool program_is_missing(const os::ProgramResult& call) {
  return call.status.code == os::Subprocess::kCannotStart && call.errors.ends_with(os::describe_errno(ENOENT));
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [text](std::string_view phrase) { return text.find(phrase) != text.npos; });
}

std::string last_line_of(std::string_view text) {
  text = trim(text);
  return cut_to_reason(trim(text.substr(text.find_last_of('\n') + 1)));
}

os::Millis pause_after_failures(int failures) {
  return std::min<os::Millis>(os::Millis{500} << std::clamp(failures, 0, 10), 30'000);
}

}  // namespace trimtab
