# What run.py measures with. tests/CMakeLists.txt includes this, so that the checks cover it.
add_executable(fma_peak fma_peak.c)
target_link_libraries(fma_peak PRIVATE base)
target_compile_options(fma_peak PRIVATE -O3 -march=native -ffp-contract=fast)

add_executable(feed_speed feed_speed.c)
target_link_libraries(feed_speed PRIVATE run)
