#pragma once
// Keeps trimtab's logins from locking an account or flooding a server. Its memory lasts as long as this process, so it
// covers all steps of a pipeline and all probes of `doctor`.
//
// - Credentials that a host has refused are not sent to it again.
// - Hosts may share their accounts. So a password goes to one host at a time unless one has just accepted it, and to no
//   host once it is refused. A host that refuses what the others accept affects only itself.
// - The same holds for the credentials that a jump host is sent, and for the answers of the user's own SSH_ASKPASS.
// - An account is known by the user that ssh logs in as, however the host's name is written.
// - Few logins are under way at once, since all may pass through one jump host.
#include "executors/login.h"
#include "executors/ssh/command.h"

namespace trimtab::ssh {

LoginStarter guarded_login(Destination destination);

}  // namespace trimtab::ssh
