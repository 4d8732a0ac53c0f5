#pragma once
// Server-sent events. An event's id is a place in the journal, so a client goes on where it left off, even with
// another server.
#include <optional>
#include <string>

#include "server/catalog.h"
#include "server/router.h"

namespace trimtab::server {

// Of a sweep, a pipeline's step, or a pipeline as a whole. `catalog` must outlive the stream.
Reply event_stream(Catalog& catalog, const std::string& id, const std::optional<std::string>& step,
                   const std::optional<std::string>& last_event_id);

}  // namespace trimtab::server
