# Boost's headers hold the Sobol direction numbers.
trimtab_folder(search USES core LIBRARIES deps::boost)

# Without fused multiply-add, every vector width gives the same bits, so a search can move between machines.
target_compile_options(trimtab_search PRIVATE -ffp-contract=off)

# The inner loops are vectorised in every build type; unoptimised, they would make the tests take minutes.
set_source_files_properties(models/vector_math.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-fno-math-errno;-fno-trapping-math;-fno-sanitize=all")
