#include "rasm/core/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "rasm/core/diagnostic.hpp"

namespace rasm {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_input = std::size_t{4} << 30;
constexpr mode_t new_file_mode = 0666;

[[noreturn]] void fail_to(std::string_view verb, const std::string& path) {
  throw Error(
      fmt::format("cannot {} '{}': {}", verb, path, std::generic_category().message(errno)));
}

/// Unique, since no two open drafts of one process have the same owner.
std::string draft_name(const std::string& destination, const void* owner) {
  const fs::path folder = fs::path(destination).parent_path();
  return folder / fmt::format(".rasm-{}-{}", ::getpid(), owner);
}

}  // namespace

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? ::fdopen(::dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"),
      &std::fclose);
  struct stat status{};
  if (!file || ::fstat(::fileno(file.get()), &status) != 0) fail_to("read", path);

  std::string contents;
  std::size_t room = std::max<std::size_t>(static_cast<std::size_t>(status.st_size) + 1, BUFSIZ);
  for (;; room *= 2) {
    if (room > largest_input)
      throw Error(fmt::format("cannot read '{}': it is past the limit of 4 GiB", path));
    const std::size_t filled = contents.size();
    contents.resize(room);
    contents.resize(filled + std::fread(&contents[filled], 1, room - filled, file.get()));
    if (std::ferror(file.get()) != 0) fail_to("read", path);
    if (std::feof(file.get()) != 0) return contents;
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  if (path_ == "-") {
    descriptor_ = ::dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Write through a symbolic link, not over it.
    destination_ = exists ? fs::canonical(path_) : fs::absolute(path_);
    // A draft with no name vanishes however the process ends. Not every file system has them.
    const fs::path folder = fs::path(destination_).parent_path();
    descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
    if (descriptor_ < 0) {
      draft_ = draft_name(destination_, this);
      descriptor_ = ::open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
    }
    if (exists && descriptor_ >= 0) ::fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::commit() {
  if (destination_.empty()) return;
  // A network file system may report a full disk only when a descriptor is closed.
  if (::close(::dup(descriptor_)) != 0) fail();
  if (draft_.empty()) {
    draft_ = draft_name(destination_, this);
    const std::string open_file = fmt::format("/proc/self/fd/{}", descriptor_);
    if (::linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  if (::rename(draft_.c_str(), destination_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::fail() const { fail_to("write", path_); }

void write_file(const std::string& path, std::span<const std::byte> bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace rasm
