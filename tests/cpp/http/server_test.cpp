#include "http/server.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <thread>

namespace trimtab::http {
namespace {

constexpr os::Millis kNever = 600'000;

// Echoes each request, except that /stream begins a stream that is fed until it breaks.
class EchoServer {
 public:
  explicit EchoServer(Limits limits)
      : server_(loop_, Listener("127.0.0.1", 0),
                {.serve = [this](auto id, const Request& request) { serve(id, request); }}, limits),
        thread_([this] { loop_.run(); }) {}
  EchoServer(const EchoServer&) = delete;
  EchoServer& operator=(const EchoServer&) = delete;
  ~EchoServer() {
    loop_.post([this] { loop_.stop(); });
  }

  [[nodiscard]] os::File connect(std::string_view first_words) const {
    os::File client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(server_.port()), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::connect(client.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    client.write(first_words);
    return client;
  }

  std::atomic<bool> stream_broke = false;

 private:
  void serve(Server::ConnectionId id, const Request& request) {
    if (request.path != "/stream")
      return server_.respond(id, {.body = request.path + request.body + request.parameter("q").value_or("")});
    server_.begin_stream(id, {});
    while (server_.send(id, std::string(65536, 'x'))) {
    }
    stream_broke = true;
    stream_broke.notify_all();
  }

  os::EventLoop loop_;
  Server server_;
  std::jthread thread_;
};

TEST(HttpServer, AnswersRequestsThatWereSentAheadInTheirOrder) {
  const EchoServer server({.head_time = kNever, .quiet_time = kNever});
  const std::string head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: ";
  EXPECT_EQ(server
                .connect("POST /a HTTP/1.1\r\ncontent-LENGTH: 2\r\n\r\nxyHEAD /b HTTP/1.1\r\n\r\n"
                         "GET /c?q=%41+%zz%4 HTTP/1.1\r\nConnection: close\r\n\r\n")
                .read_to_end(),
            head + "4\r\n\r\n/axy" + head + "2\r\n\r\n" + head + "9\r\nConnection: close\r\n\r\n/cA %zz%4");
}

TEST(HttpServer, RefusesAHeadThatCouldBeReadInTwoWaysAndAnswersNothingAfterIt) {
  const struct {
    const char* name;
    std::string_view head;
    int status;
  } cases[] = {
      {"a chunked body", "POST / HTTP/1.1\r\nTransfer-Encoding: chunked", 411},
      {"an unknown coding", "POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\nContent-Length: 0", 411},
      {"chunks and then a length", "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 0", 400},
      {"a length and then chunks", "POST / HTTP/1.1\r\nContent-Length: 0\r\nTransfer-Encoding: chunked", 400},
      {"two lengths", "POST / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 5", 400},
      {"one length twice", "POST / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 0", 400},
      {"a list of two lengths", "POST / HTTP/1.1\r\nContent-Length: 0, 5", 400},
      {"a length with a sign", "POST / HTTP/1.1\r\nContent-Length: +0", 400},
      {"an empty length", "POST / HTTP/1.1\r\nContent-Length:", 400},
      {"a length that wraps to 0", "POST / HTTP/1.1\r\nContent-Length: 18446744073709551616", 400},
      {"a length over the limit", "POST / HTTP/1.1\r\nContent-Length: 9000000", 413},
      {"two hosts", "GET / HTTP/1.1\r\nHost: a\r\nhost: b", 400},
      {"a space before the colon", "GET / HTTP/1.1\r\nHost : a", 400},
      {"a folded header", "GET / HTTP/1.1\r\nA: b\r\n c", 400},
      {"a lone line feed", "GET / HTTP/1.1\r\nA: b\nC: d", 400},
      {"a lone carriage return", "GET / HTTP/1.1\r\nA: b\rC: d", 400},
      {"a control character", "GET /\x01 HTTP/1.1", 400},
      {"a target that is no path", "GET * HTTP/1.1", 400},
      {"an unknown version", "GET / HTTP/1.2", 400},
      {"no request line", "", 400},
  };
  const EchoServer server({.head_time = kNever, .quiet_time = kNever});
  for (const auto& one : cases) {
    SCOPED_TRACE(one.name);
    const std::string answer =
        server.connect(std::string(one.head) + "\r\n\r\nGET /next HTTP/1.0\r\n\r\n").read_to_end();
    EXPECT_TRUE(answer.starts_with("HTTP/1.1 " + std::to_string(one.status))) << answer;
    EXPECT_EQ(answer.find("/next"), std::string::npos);
  }
}

TEST(HttpServer, TakesABodyThatLooksLikeARequestAsABody) {
  const EchoServer server({.head_time = kNever, .quiet_time = kNever});
  const std::string body = "GET /b HTTP/1.1\r\n\r\n";
  const std::string answer =
      server.connect("POST /a HTTP/1.1\r\nContent-Length: 19\r\n\r\n" + body + "GET /c HTTP/1.0\r\n\r\n").read_to_end();
  EXPECT_NE(answer.find("/a" + body + "HTTP/1.1 200"), std::string::npos);
  EXPECT_TRUE(answer.ends_with("\r\n\r\n/c"));
}

TEST(HttpHead, TakesListsAndLongHeaders) {
  EXPECT_EQ(parse_head("POST / HTTP/1.1\r\nContent-Length: 5, 5").body_bytes, 5U);
  EXPECT_FALSE(parse_head("GET / HTTP/1.1\r\nConnection: TE, Close").keeps_alive);
  EXPECT_FALSE(parse_head("GET / HTTP/1.0\r\nConnection: keep-alive").keeps_alive);
  const std::string cookie(20'000, 'x');
  const Request request = parse_head("GET /\xc3\xa9 HTTP/1.1\r\nEmpty:\r\nCookie: \t" + cookie + " ").request;
  EXPECT_EQ(request.path, "/\xc3\xa9");
  EXPECT_EQ(request.header("empty"), "");
  EXPECT_EQ(request.header("cookie"), cookie);
}

TEST(HttpServer, AsksForABodyThatWaitsToBeAskedFor) {
  const EchoServer server({.head_time = kNever, .quiet_time = kNever});
  const os::File client =
      server.connect("POST /a HTTP/1.1\r\nContent-Length: 1\r\nExpect: 100-continue\r\nConnection: close\r\n\r\n");
  std::string interim(100, '\0');
  interim.resize(client.read(interim));
  EXPECT_EQ(interim, "HTTP/1.1 100 Continue\r\n\r\n");
  client.write("x");
  EXPECT_TRUE(client.read_to_end().ends_with("/ax"));
}

TEST(HttpServer, GivesUpOnARequestThatDoesNotEnd) {
  const EchoServer server({.head_time = 20, .body_time = 20, .quiet_time = kNever});
  const os::File in_head = server.connect("GET / HTTP/1.1\r\n");
  const os::File in_body = server.connect("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nx");
  EXPECT_TRUE(in_head.read_to_end().starts_with("HTTP/1.1 408 "));
  EXPECT_TRUE(in_body.read_to_end().starts_with("HTTP/1.1 408 "));
}

TEST(HttpServer, GivesUpOnAClientThatSaysNothing) {
  const EchoServer server({.quiet_time = 20});
  EXPECT_EQ(server.connect("").read_to_end(), "");
}

TEST(HttpServer, DropsAStreamThatIsNotRead) {
  EchoServer server({.body_bytes = 1 << 16, .head_time = kNever, .quiet_time = kNever});
  const os::File client = server.connect("GET /stream HTTP/1.1\r\n\r\n");
  server.stream_broke.wait(false);
  EXPECT_TRUE(server.connect("GET /a HTTP/1.0\r\n\r\n").read_to_end().ends_with("/a"));
}

}  // namespace
}  // namespace trimtab::http
