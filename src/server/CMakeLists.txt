trimtab_folder(server USES core os http search store config session views pipeline LIBRARIES deps::zstd Threads::Threads)
target_compile_definitions(trimtab_server PRIVATE TRIMTAB_VERSION="${PROJECT_VERSION}")

trimtab_dashboard(page)
trimtab_embed(trimtab_server trimtab::server::packed_dashboard "${page}")
trimtab_embed(trimtab_server trimtab::server::packed_openapi "${PROJECT_SOURCE_DIR}/docs/openapi.yaml")
