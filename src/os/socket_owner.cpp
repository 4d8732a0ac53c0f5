#include "os/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <sstream>

namespace trimtab::os {
namespace {

// One end of a connection, in network byte order. An IPv4 address is in its IPv6-mapped form, so that it compares equal
// whichever socket has it.
struct TcpEnd {
  std::array<std::uint32_t, 4> address{};
  in_port_t port = 0;

  [[nodiscard]] bool is_v4() const { return address[0] == 0 && address[1] == 0 && address[2] == htonl(0xffff); }
};

std::optional<TcpEnd> end_of(const File& connection, decltype(getsockname) ask) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  if (ask(connection.fd(), reinterpret_cast<sockaddr*>(&storage), &size) != 0) return std::nullopt;
  if (storage.ss_family == AF_INET) {
    const auto& four = reinterpret_cast<const sockaddr_in&>(storage);
    return TcpEnd{{0, 0, htonl(0xffff), four.sin_addr.s_addr}, four.sin_port};
  }
  const auto& six = reinterpret_cast<const sockaddr_in6&>(storage);
  TcpEnd end{.port = six.sin6_port};
  std::memcpy(end.address.data(), &six.sin6_addr, sizeof end.address);
  return end;
}

// This and owner_by_table ignore a socket without an inode: it has been closed, and is then shown as root's.

std::optional<uid_t> owner_by_netlink(const TcpEnd& local, const TcpEnd& remote) {
  const File kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{.header = {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             .body = {.sdiag_family = static_cast<std::uint8_t>(local.is_v4() ? AF_INET : AF_INET6),
                      .sdiag_protocol = IPPROTO_TCP,
                      .idiag_states = ~0U,
                      .id = {.idiag_sport = local.port,
                             .idiag_dport = remote.port,
                             .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  const std::size_t first = local.is_v4() ? 3 : 0;
  std::copy(local.address.begin() + first, local.address.end(), &question.body.id.idiag_src[0]);
  std::copy(remote.address.begin() + first, remote.address.end(), &question.body.id.idiag_dst[0]);
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  // The kernel has answered by the time that `send` returns.
  if (!kernel || send(kernel.fd(), &question, sizeof question, 0) < 0 ||
      recv(kernel.fd(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer) {
    return std::nullopt;
  }
  // Without such a connection the kernel names a listener on the same port, which has no remote port.
  const bool is_found = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.id.idiag_dport == remote.port;
  return is_found && answer.body.idiag_inode != 0 ? std::optional(answer.body.idiag_uid) : std::nullopt;
}

// An end as /proc/net/tcp6 prints it, or with `first_word` 3 as /proc/net/tcp does.
std::string table_text(const TcpEnd& end, std::size_t first_word) {
  std::string text;
  std::array<char, 16> digits{};
  for (std::size_t word = first_word; word < end.address.size(); ++word) {
    (void)std::snprintf(digits.data(), digits.size(), "%08X", end.address.at(word));
    text += digits.data();
  }
  (void)std::snprintf(digits.data(), digits.size(), ":%04X", ntohs(end.port));
  return text + digits.data();
}

// Slow where there are many sockets, but sandboxes and small kernels have nothing else.
std::optional<uid_t> owner_by_table(const TcpEnd& local, const TcpEnd& remote) {
  for (const std::size_t first_word : {3U, 0U}) {
    if (first_word > 0 && !local.is_v4()) continue;
    const std::string table = try_read_file(first_word > 0 ? "/proc/net/tcp" : "/proc/net/tcp6").value_or("");
    const std::string ends = " " + table_text(local, first_word) + " " + table_text(remote, first_word) + " ";
    const std::size_t at = table.find(ends);
    if (at == std::string::npos) continue;
    // STATE QUEUES TIMER RETRANSMITS UID TIMEOUT INODE
    std::istringstream columns(table.substr(at + ends.size(), table.find('\n', at) - at - ends.size()));
    std::string skipped;
    uid_t uid = 0;
    std::uint64_t inode = 0;
    if (columns >> skipped >> skipped >> skipped >> skipped >> uid >> skipped >> inode && inode != 0) return uid;
  }
  return std::nullopt;
}

}  // namespace

Caller caller_of(const File& connection) {
  const auto ours = end_of(connection, getsockname);
  const auto theirs = end_of(connection, getpeername);
  if (!ours || !theirs) return Caller::kStranger;
  for (const auto owner_of : {owner_by_netlink, owner_by_table}) {
    if (const auto uid = owner_of(*theirs, *ours))
      return *uid == geteuid() ? Caller::kSameUser : *uid == 0 ? Caller::kRoot : Caller::kStranger;
    if (owner_of(*ours, *theirs)) return Caller::kStranger;  // this way of asking works, since it finds our own end
  }
  // A connection that was reset meanwhile has no ends left to find.
  return end_of(connection, getpeername) ? Caller::kUnknown : Caller::kStranger;
}

}  // namespace trimtab::os
