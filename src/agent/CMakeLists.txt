trimtab_folder(agent USES core os http store project shipping LIBRARIES deps::re2)
include(reporting/sdk_sources.cmake)
