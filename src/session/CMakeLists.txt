trimtab_folder(session USES config dialects verdict controller user_algorithms exchange)

# The Python extension links these. As a batch of their own they bring in neither RE2 nor zstd, which cannot go
# into a shared object.
set_source_files_properties(session.cpp source_reader.cpp sources.cpp study.cpp PROPERTIES UNITY_GROUP extension)
