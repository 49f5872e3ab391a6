# Usage: cmake -DROOT=folder -DOUTPUT=file.c -P embed.cmake FILE...
# Writes the table of src/runtime/gpu/source.h. A file's name is its path below src/ or include/.

set(entries "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(i RANGE 5 ${last})
  file(READ "${ROOT}/${CMAKE_ARGV${i}}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${bytes}")
  string(REGEX REPLACE "^(src|include)/" "" name "${CMAKE_ARGV${i}}")
  string(APPEND entries "    {\"${name}\", \"${text}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"runtime/gpu/source.h\"\n\nconst embedded_file embedded_files[] = {\n${entries}    {0}};\n")
