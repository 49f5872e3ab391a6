add_executable(resnet50 resnet50.c)
target_link_libraries(resnet50 PRIVATE pumice m)
