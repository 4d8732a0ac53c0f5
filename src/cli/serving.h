#pragma once
#include <optional>
#include <string>

#include "cli/arguments.h"
#include "server/catalog.h"
#include "server/web_server.h"

namespace trimtab {

// A command's web server, set up by its flags. Until it is opened it has no port and no thread, and does nothing.
class Serving {
 public:
  // `arguments` must outlive this object.
  explicit Serving(const Arguments& arguments) : arguments_(&arguments) {}

  // Takes the port, and mounts the dashboard. Throws InputError.
  void open(server::Catalog::Finder experiments);
  // The same for a run's one experiment, if --ui asks for it. Call it after any fork.
  void open_for_run(const std::string& state_dir, const std::string& name);
  [[nodiscard]] bool is_open() const { return web_server_.has_value(); }
  // For mounting more, between opening and starting.
  [[nodiscard]] server::WebServer& site() { return *web_server_; }
  [[nodiscard]] server::Catalog& catalog() { return *catalog_; }

  // Begins to answer, and prints the link. Later calls do nothing.
  void start();
  // Starts the server, and returns at SIGINT or SIGTERM.
  void serve_until_interrupted();
  // Notes that SIGINT or SIGTERM has asked the whole command to end, and not just the run.
  void note_signal() { was_signaled_ = true; }
  // After a run: at a terminal the dashboard stays until Ctrl-C, and elsewhere the command ends, as a batch job must.
  void outlast_run();

 private:
  void print_link() const;

  const Arguments* arguments_;
  std::optional<server::Catalog> catalog_;
  std::optional<server::WebServer> web_server_;
  bool is_for_run_ = false;
  bool has_started_ = false;
  bool was_signaled_ = false;
};

// How requests name the experiment in this state folder: as the command line does, or in a --dir by its own name.
server::Catalog::Entry catalog_entry(const std::string& state_dir);

}  // namespace trimtab
