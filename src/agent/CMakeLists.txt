trimtab_folder(agent USES core os http shipping LIBRARIES deps::re2)

# The agent carries the trial SDK, to supply it where it is not installed.
function(read_python variable path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/${path}")
  file(READ "${PROJECT_SOURCE_DIR}/python/${path}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
read_python(SDK_FALLBACK sdk_fallback.py)
read_python(SDK_INIT trimtab/__init__.py)
read_python(SDK_TRIAL trimtab/_trial.py)
read_python(SDK_LINK trimtab/_agent_link.py)
configure_file(sdk_sources.cpp.in sdk_sources.cpp @ONLY)
target_sources(trimtab_agent PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/sdk_sources.cpp")
