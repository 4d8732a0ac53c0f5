#pragma once
// Files that the binary carries, compressed, since it is also copied to every host.
#include <string>
#include <string_view>

namespace trimtab::server {

// One HTML file with its scripts and styles. Empty in a build without the dashboard.
const std::string& dashboard_page();
const std::string& openapi_yaml();

inline constexpr std::string_view kBuiltWithoutDashboard =
    "this trimtab was built without the dashboard, which needs npm and its registry at build time: "
    "install npm (on Debian, `sudo apt-get install npm`), then build or install trimtab again";

// Defined by cmake/Embed.cmake.
std::string_view packed_dashboard();
std::string_view packed_openapi();

}  // namespace trimtab::server
