-- Redis runs Lua 5.1 with no files, clock or modules. `require` is resolved when
-- a script is assembled.
std = "lua51"
read_globals = { "redis", "cjson", "cmsgpack", "struct", "bit", "KEYS", "ARGV" }
not_globals = { "io", "os", "package", "debug", "dofile", "loadfile", "module", "print" }
max_line_length = 120
exclude_files = { "**/testdata/**", ".tools/**" }
