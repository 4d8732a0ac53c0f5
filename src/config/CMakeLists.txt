trimtab_folder(config USES core os LIBRARIES deps::json deps::yaml deps::re2)

# The Python extension takes single objects from this library. A batch would bring RE2 along, which cannot go there.
if(NOT TRIMTAB_SANITIZE AND NOT TRIMTAB_LINT)
  set_target_properties(trimtab_config PROPERTIES UNITY_BUILD OFF)
endif()
