#include "executors/ssh/login_guard.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "core/text.h"
#include "executors/client_calls.h"
#include "os/file.h"
#include "os/socket.h"

namespace trimtab::ssh {
namespace {

// By default, sshd begins to drop connections when 10 have not logged in yet (MaxStartups). Hosts whose last login
// failed have a share of their own, since they may take long to fail again.
constexpr std::ptrdiff_t kMostStartups = 6;
constexpr std::ptrdiff_t kMostRetries = 3;
// A login that takes longer holds up no other. A refusal would have come by then.
constexpr Millis kLongestStartup = 30'000;
// Credentials that were accepted this recently are sent to several new hosts at once.
constexpr Millis kTrustPeriod = 5000;
// A server may refuse a password by hanging up, as a broken network does too.
constexpr int kMostHangUps = 2;

// What the logins to several hosts depend on: a password, or a jump host.
struct SharedRecord {
  std::optional<Millis> accepted_at;
  std::string refusal;  // why the password or jump host is not tried again
  int hang_ups = 0;
};

// How the logins to one host have gone.
struct HostRecord {
  bool has_logged_in = false;
  bool took_password = false;
  bool failed_last = false;
  std::string refusal;
  std::string master;  // the ControlMaster process that was last tried after a refusal
};

// A login that waits to begin, or is under way.
struct QueuedLogin {
  const SharedRecord* password = nullptr;
  const SharedRecord* jump = nullptr;
  bool took_password = false;
  bool failed_last = false;
  std::optional<Millis> began;
};

struct Records {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::string, SharedRecord> passwords;
  std::map<std::string, SharedRecord> jump_hosts;
  std::map<std::string, HostRecord> hosts;
  std::list<QueuedLogin> queue;  // in the order in which they were asked for
  std::int64_t logins = 0;
};

// Never destroyed, since the threads that log in are not joined.
Records& records() {
  static auto* const kRecords = new Records;
  return *kRecords;
}

bool uses_own_askpass(const Destination& destination) {
  return destination.password.empty() && os::environment_variable("SSH_ASKPASS") &&
         account_of(destination).always_prompts;
}

bool is_in_doubt(const SharedRecord* record) {
  return record != nullptr && record->refusal.empty() &&
         !(record->accepted_at && os::monotonic_ms() < *record->accepted_at + kTrustPeriod);
}

bool may_begin(const std::list<QueuedLogin>& queue, const QueuedLogin& login) {
  const Millis now = os::monotonic_ms();
  const auto hangs = [now](const QueuedLogin& other) { return other.began && now > *other.began + kLongestStartup; };
  const auto shares_limit = [&](const QueuedLogin& other) {
    return other.began && !hangs(other) && other.failed_last == login.failed_last;
  };
  if (std::ranges::count_if(queue, shares_limit) >= (login.failed_last ? kMostRetries : kMostStartups)) return false;
  // Hosts that are probably down let the others go first.
  const auto is_first_among = [&](const auto& competes) {
    return &login == &*std::ranges::min_element(queue, {}, [&](const QueuedLogin& other) {
      return std::tuple(!competes(other) || hangs(other), !other.began, other.failed_last);
    });
  };
  if (is_in_doubt(login.jump) && !is_first_among([&](const QueuedLogin& other) { return other.jump == login.jump; }))
    return false;
  // Connections drop together when a password is changed, however recently it was good.
  if (login.took_password)
    return is_first_among(
        [&](const QueuedLogin& other) { return other.password == login.password && other.took_password; });
  return !is_in_doubt(login.password) ||
         is_first_among([&](const QueuedLogin& other) { return other.password == login.password; });
}

class GuardedLogin final : public Login {
 public:
  explicit GuardedLogin(Destination destination)
      : destination_(std::move(destination)),
        jump_name_(jump_host(destination_)),
        uses_own_askpass_(uses_own_askpass(destination_)) {
    const bool has_password = uses_own_askpass_ || !destination_.password.empty();
    // A corrected password has other records, and so is tried.
    const std::string secret = destination_.password.read().value_or("");
    const std::string user = has_password ? account_of(destination_).user : "";
    const std::string settings = join(destination_.options, "\n") + "\n" + secret + "\n";
    const std::string folder = os::runtime_dir();
    const std::scoped_lock lock(all_->mutex);
    sent_log_ = fmt::format("{}/login-{}-{}", folder, os::own_pid(), ++all_->logins);
    host_ = &all_->hosts[settings + destination_.name];
    if (has_password) password_ = &all_->passwords[fmt::format("{}\n{}\n{}", user, uses_own_askpass_, secret)];
    if (!jump_name_.empty()) jump_ = &all_->jump_hosts[settings + jump_name_];
    queued_ = all_->queue.insert(all_->queue.end(), {password_, jump_, host_->took_password, host_->failed_last});
  }

  ~GuardedLogin() override {
    unlink(sent_log_.c_str());
    const std::scoped_lock lock(all_->mutex);
    all_->queue.erase(queued_);
    all_->changed.notify_all();
  }

  // Blocks until the login may begin. False if it was canceled. Throws LoginWithheld.
  bool await_turn(const std::atomic<bool>& canceled) {
    constexpr std::chrono::milliseconds kRetryDelay(100);
    std::unique_lock lock(all_->mutex);
    const bool has_new_master = !refusal().empty() && finds_new_master(lock);
    while (true) {
      if (canceled) return false;
      if (!refusal().empty() && !has_new_master) throw LoginWithheld(refusal());
      if (may_begin(all_->queue, *queued_)) break;
      all_->changed.wait_for(lock, kRetryDelay);
    }
    queued_->began = os::monotonic_ms();
    // Without the password, a host may still take a key.
    offers_password_ = password_ != nullptr && password_->refusal.empty();
    if (!offers_password_ && host_->took_password && !has_new_master) throw LoginWithheld(password_->refusal);
    lock.unlock();
    if (offers_password_ || !uses_own_askpass_) os::write_file(sent_log_, "");
    return true;
  }

  // A user without a password may have a program of their own to answer prompts.
  [[nodiscard]] os::Program program() const override {
    os::Program program{.argv = shell_command(destination_, offers_password_)};
    if (uses_own_askpass_) {
      program.env = own_askpass_environment(sent_log_);
    } else if (password_ != nullptr || !os::environment_variable("SSH_ASKPASS")) {
      program.env = askpass_environment(offers_password_ ? destination_.password : PasswordSource(), sent_log_);
    }
    return program;
  }

  void succeeded() override {
    const bool was_sent = password_was_sent();
    const std::scoped_lock lock(all_->mutex);
    *host_ = {.has_logged_in = true, .took_password = host_->took_password || was_sent, .master = host_->master};
    if (jump_ != nullptr) *jump_ = {.accepted_at = os::monotonic_ms()};
    if (!was_sent) return;
    password_->accepted_at = os::monotonic_ms();
    password_->hang_ups = 0;
  }

  void failed(const std::string& errors) override {
    const bool was_sent = password_was_sent();
    const std::scoped_lock lock(all_->mutex);
    host_->failed_last = true;
    // This is how ssh names a peer behind a proxy, when the proxy has ended.
    const bool at_jump_host = jump_ != nullptr && mentions(errors, {"UNKNOWN port 65535"});
    const bool hung_up =
        was_sent && !mentions(errors, {"open failed"}) &&
        mentions(errors, {"Connection closed", "Connection reset", "Received disconnect", "Password change required"});
    if (!shows_refusal(errors) && !(hung_up && ++password_->hang_ups >= kMostHangUps)) return;
    if (was_sent && (!password_->accepted_at || host_->took_password)) {
      password_->refusal = fmt::format(
          "{} is not sent to it, since the login to {} failed with it",
          uses_own_askpass_ ? "the answer of $SSH_ASKPASS" : "the password in " + destination_.password.name(),
          destination_.name);
    }
    std::string error_text =
        at_jump_host ? "the jump host " + jump_name_ + " refused the login" : printable(last_line_of(errors));
    if (error_text.ends_with('.')) error_text.pop_back();
    std::string& refusal = at_jump_host ? jump_->refusal : host_->refusal;
    refusal =
        password_ != nullptr && !offers_password_
            ? password_->refusal
            : error_text + "; " + advice_on(destination_, shows_refusal(errors) ? errors : std::string(kAskedAgain));
    throw LoginWithheld(refusal);
  }

 private:
  [[nodiscard]] const std::string& refusal() const {
    return jump_ != nullptr && host_->refusal.empty() ? jump_->refusal : host_->refusal;
  }

  [[nodiscard]] bool password_was_sent() const {
    return offers_password_ && !os::try_read_file(sent_log_).value_or("").empty();
  }

  // A host that needs a second factor is lost with the user's own connection, and is back once there is a new one.
  bool finds_new_master(std::unique_lock<std::mutex>& lock) {
    if (!host_->has_logged_in || !destination_.password.empty()) return false;
    lock.unlock();
    std::string master = control_master(destination_);
    if (master.empty() && jump_ != nullptr) master = control_master(Destination(Value::map(), jump_name_));
    lock.lock();
    return !master.empty() && std::exchange(host_->master, master) != master;
  }

  Records* all_ = &records();
  Destination destination_;
  std::string jump_name_;
  bool uses_own_askpass_;
  HostRecord* host_ = nullptr;
  SharedRecord* password_ = nullptr;
  SharedRecord* jump_ = nullptr;
  std::list<QueuedLogin>::iterator queued_;
  std::string sent_log_;
  bool offers_password_ = false;
};

}  // namespace

LoginStarter guarded_login(Destination destination) {
  return [destination = std::move(destination)](const std::atomic<bool>& canceled) -> std::unique_ptr<Login> {
    auto login = std::make_unique<GuardedLogin>(destination);
    return login->await_turn(canceled) ? std::move(login) : nullptr;
  };
}

}  // namespace trimtab::ssh
