// An LD_AUDIT module that answers every request for libamdhip64 with the library beside it. Unlike
// LD_LIBRARY_PATH it also wins over a program's RPATH, and over a full path given to dlopen.
// It uses the C library alone, since each process that `rasm exec` starts has to load it.
#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  constexpr char stem[] = "libamdhip64.so";
  constexpr std::size_t stem_size = sizeof stem - 1;
  const char* file = ::basename(name);
  if (flag != LA_SER_ORIG || std::strncmp(file, stem, stem_size) != 0)
    return const_cast<char*>(name);

  const long major = file[stem_size] == '.' ? std::strtol(file + stem_size + 1, nullptr, 10) : 6;
  static char path[PATH_MAX];
  Dl_info self{};
  ::dladdr(path, &self);
  const auto folder_size = static_cast<int>(::basename(self.dli_fname) - self.dli_fname);
  std::snprintf(path, sizeof path, "%.*s%s.%ld", folder_size, self.dli_fname, stem, major);
  return path;
}
