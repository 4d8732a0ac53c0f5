cmake_minimum_required(VERSION 3.25)
project(trimtab VERSION 0.1.0 LANGUAGES CXX)

option(TRIMTAB_TESTS "Build the C++ tests" OFF)
set(TRIMTAB_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize takes them")
option(TRIMTAB_UNITY "Compile the files of each folder in batches" ON)
set(TRIMTAB_DASHBOARD AUTO CACHE STRING "Build the dashboard: ON, OFF, or AUTO to go on without it where npm fails")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)
include(Dependencies)
include(Unity)
include(Folders)
include(Embed)
include(Dashboard)
include(Manylinux)

# Lowest layer first. CONTRIBUTING.md says which folder may use which.
foreach(folder core os http data search verdict schedule engine store project shipping document command config
               dialects agent executors fleet controller user_algorithms views exchange session doctor pipeline server
               cli python)
  if(EXISTS "${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt")
    add_subdirectory(src/${folder})
  endif()
endforeach()

if(TRIMTAB_TESTS)
  add_subdirectory(bench)
  add_subdirectory(tests/fuzz)
endif()
