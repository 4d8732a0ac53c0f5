# The agent carries the trial SDK, for hosts where it is not installed.
function(read_python variable path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/${path}")
  file(READ "${PROJECT_SOURCE_DIR}/python/${path}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
read_python(SDK_FALLBACK sdk_fallback.py)
read_python(SITE_HOOK site_hook.py)
file(GLOB call_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python/trimtab"
     "${PROJECT_SOURCE_DIR}/python/trimtab/call/*.py")
set(SDK_PACKAGE "")
foreach(name __init__.py _trial.py _agent_link.py _parameters.py _report_text.py _steps.py _watched_params.py
             _optimizer_settings.py _trainer_checkpoints.py lightgbm.py lightning.py
             transformers.py xgboost.py ${call_sources})
  read_python(text trimtab/${name})
  string(APPEND SDK_PACKAGE "{.path = \"bundled/trimtab/${name}\", .text = R\"python(${text})python\"},\n")
endforeach()
read_python(NNI_STAND_IN nni_stand_in.py)
configure_file(reporting/sdk_sources.cpp.in sdk_sources.cpp @ONLY)
target_sources(trimtab_agent PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/sdk_sources.cpp")
