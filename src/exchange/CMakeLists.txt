trimtab_folder(exchange USES store config dialects views LIBRARIES deps::json)

# The Python extension links the readers. The writers need the views, and so RE2, which cannot go into a shared object.
set_source_files_properties(ludwig_statistics.cpp tensorboard.cpp trial_export.cpp PROPERTIES UNITY_GROUP writers)
