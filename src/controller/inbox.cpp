#include "controller/inbox.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "executors/agent_watch.h"
#include "os/file.h"

namespace trimtab {
namespace {

// Changes made on other hosts, and the end of a process, raise no notification.
constexpr Millis kServerPollInterval = 1000;
constexpr Millis kSenderPollInterval = 50;
// A batch system or a debugger may stop a process for a moment.
constexpr Millis kBriefSuspension = 1000;
constexpr std::string_view kRequest = ".request";

std::string inbox_path(const std::string& state_dir) { return state_dir + "/inbox"; }

bool still_holds(const std::string& state_dir, const Holder& holder) {
  const auto present = holder_of(state_dir);
  return present && present->token() == holder.token();
}

// The controller claims a request to carry it out, and the sender to withdraw it. Only one of them succeeds.
bool claim(const std::string& path) { return ::unlink(path.c_str()) == 0; }

// NFS remembers for a while that a name was missing, so the file is opened only once its folder lists it.
std::optional<std::string> read_if_listed(const std::string& path) {
  const std::string folder = os::parent_path(path);
  if (!os::is_directory(folder) || !std::ranges::binary_search(os::list_directory(folder), os::file_name(path)))
    return std::nullopt;
  return os::try_read_file(path);
}

}  // namespace

Inbox::Inbox(os::EventLoop& loop, const std::string& state_dir, Handler handler)
    : loop_(&loop),
      folder_(inbox_path(state_dir)),
      token_(holder_of(state_dir).value_or(Holder{}).token()),
      handler_(std::move(handler)),
      poll_timer_(loop) {
  os::make_directories(folder_);
  if (watch_.add(folder_) >= 0) {
    loop.watch(watch_.fd(), [this] {
      watch_.take_changes();
      serve();
    });
  }
  poll_timer_.start(0, [this] { serve(); });
}

Inbox::~Inbox() {
  if (watch_.fd() >= 0) loop_->unwatch(watch_.fd());
}

void Inbox::serve() {
  poll_timer_.start(kServerPollInterval, [this] { serve(); });
  if (!os::is_directory(folder_)) return;
  for (const std::string& name : os::list_directory(folder_)) {
    if (!name.starts_with(token_ + ".") || !name.ends_with(kRequest)) continue;
    const std::string path = folder_ + "/" + name;
    const auto request = os::try_read_file(path);
    if (request && claim(path)) os::write_file_atomically(path + ".reply", to_json(reply_to(*request)));
  }
}

Value Inbox::reply_to(const std::string& request) {
  try {
    return Value::map({{"reply", handler_(parse_json(request))}});
  } catch (const InputError& error) {
    return Value::map({{"error", error.what()}});
  } catch (const FormatError& error) {
    return Value::map({{"error", std::string("the running controller does not understand this: ") + error.what()}});
  }
}

std::optional<Value> send_request(const std::string& state_dir, const Holder& controller, const Value& request) {
  const std::string path =
      inbox_path(state_dir) + "/" + controller.token() + "." + new_experiment_id() + std::string(kRequest);
  os::make_directories(inbox_path(state_dir));
  os::FileWatch watch;
  watch.add(inbox_path(state_dir));
  os::write_file_atomically(path, to_json(request));
  for (os::WaitNotice notice;;) {
    const bool lives = still_holds(state_dir, controller);
    if (const auto text = read_if_listed(path + ".reply")) {
      os::remove_tree(path + ".reply");
      const Value answer = parse_json(*text);
      if (const Value* error = answer.find("error")) throw InputError(error->as_string());
      return answer.at("reply");
    }
    if (!lives && claim(path)) return std::nullopt;
    if (!lives) {
      throw std::runtime_error(
          "the controller ended while it handled this: `trimtab trials` shows whether it took effect");
    }
    if (const std::string suspension = describe_suspended_holder(controller);
        !suspension.empty() && notice.waited() >= kBriefSuspension && claim(path)) {
      throw InputError("the experiment is unchanged: " + suspension);
    }
    explain_wait(notice, state_dir, controller);
    watch.wait(kSenderPollInterval);
  }
}

void explain_wait(os::WaitNotice& notice, const std::string& state_dir, const Holder& holder) {
  if (notice.waited() < kBriefSuspension) return;
  std::string suspension = describe_suspended_holder(holder);
  if (suspension.empty()) suspension = agent_suspension(state_dir);
  if (!suspension.empty()) return notice.say("the experiment waits: " + suspension);
  if (notice.waited() < os::kSilentWait) return;
  notice.say(fmt::format("waiting for {} (process {} on {}); `trimtab status` shows what it does", name_of_role(holder),
                         holder.pid, printable(holder.host)));
}

void await_departure(const std::string& state_dir, const Holder& holder) {
  os::FileWatch watch;
  watch.add(state_dir);
  for (os::WaitNotice notice; still_holds(state_dir, holder); watch.wait(kSenderPollInterval))
    explain_wait(notice, state_dir, holder);
}

}  // namespace trimtab
