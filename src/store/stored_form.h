#pragma once
// Converts events and derived state to and from the JSON that the journal holds. Readers throw FormatError.
#include <string_view>

#include "core/events.h"
#include "core/experiment.h"
#include "core/value.h"
#include "store/digest.h"

namespace trimtab {

std::string_view kind_of(const Event::Body& body);
Value stored_form(const Event::Body& body);
Event::Body event_from(std::string_view kind, const Value& stored);

Value stored_form(const Trial& trial);
Trial trial_from(const Value& stored);
// The same from JSON text, and much sooner than by way of a Value.
Trial trial_from_json(std::string_view text);

Value stored_form_without_checkpoints(const Trial& trial);
Value stored_form(const Checkpoint& checkpoint);
Checkpoint checkpoint_from(const Value& stored);
Value stored_form(const Digest& digest);
Digest digest_from(const Value& stored);
Value stored_form(const RunStatus& status);
RunStatus status_from(const Value& stored);

}  // namespace trimtab
