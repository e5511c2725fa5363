#include "cubesim/tools/runner/kernel_cache.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <vector>

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string environment(const char* name, std::string fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : std::move(fallback);
}

fs::path own_library() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&compile_kernel), &info);
  return fs::canonical(info.dli_fname);
}

// Installed, the headers are in include/ above the library; in a build tree, in include/sim.
fs::path header_folder(const fs::path& library) {
  for (fs::path folder = library.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    for (const fs::path& candidate : {folder / "include/sim", folder / "include"}) {
      if (fs::exists(candidate / "cubesim/sim/api/kernel.h")) return candidate;
    }
  }
  refuse("cannot find cubesim's headers near {}", library.string());
}

fs::path cache_folder() {
  const std::string home = environment("HOME");
  const std::string base = environment("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  const std::string folder = environment("CUBESIM_CACHE", base.empty() ? "" : base + "/cubesim");
  if (folder.empty())
    refuse("there is no HOME to keep compiled kernels in; set CUBESIM_CACHE to a folder");
  return fs::absolute(folder);
}

Words compiler_command(const fs::path& library) {
  Words words;
  const std::string text = environment("CXX", "c++") +
                           " -std=c++20 -O1 -ffp-contract=off -fPIC -shared -pipe " +
                           environment("CUBESIM_CXXFLAGS");
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  words.push_back("-I" + header_folder(library).string());
  return words;
}

bool succeeds(Words command, const fs::path& messages) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, messages.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  const int error = posix_spawnp(&child, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    refuse("cannot run the compiler '{}': {}; install g++, or set CXX", command[0],
           std::generic_category().message(error));
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

// The files in the compiler's make rule, "x: a.cpp my\ folder/b.h".
Words parse_dependencies(std::string_view rule) {
  Words files(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      files.back() += rule[++i];
    } else if (pair == "\\\n" || rule[i] == ' ' || rule[i] == '\n') {
      files.emplace_back();
    } else {
      files.back() += rule[i];
    }
  }
  std::erase(files, "");
  return files;
}

// The name of the library that these files make, as they are now.
std::string library_name(const Words& files) {
  std::string digests;
  for (const std::string& file : files)
    digests += fs::exists(file) ? digest(read_whole_file(file)) : "gone";
  return digest(digests) + ".so";
}

// Removes a file when its scope ends.
struct Temporary {
  ~Temporary() {
    std::error_code already_moved;
    fs::remove(path, already_moved);
  }
  fs::path path;
};

fs::path compile(const std::string& source, Words command, const fs::path& entry) {
  const Temporary library{entry / fmt::format("{}.so.part", getpid())};
  const Temporary rule{entry / fmt::format("{}.d.part", getpid())};
  const Temporary log{entry / fmt::format("{}.log.part", getpid())};
  // It links cubesim, which a Python process does not have in its global scope.
  command.insert(command.end(),
                 {"-MMD", "-MT", "x", "-MF", rule.path, "-o", library.path, "-x", "c++",
                  source.starts_with('-') || source.starts_with('@') ? "./" + source : source, "-x",
                  "none", own_library()});
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto started = fs::file_time_type::clock::now();
    const bool compiles = succeeds(command, log.path);
    const std::string messages = read_whole_file(log.path);
    if (!compiles) refuse("{} does not compile:\n{}", source, trim(messages));
    std::fputs(messages.c_str(), stderr);
    const Words files = parse_dependencies(read_whole_file(rule.path));
    fs::path result = entry / library_name(files);
    // A file that was saved meanwhile would give its new name to its old code.
    const auto was_saved = [&](const std::string& file) {
      const auto saved = fs::last_write_time(file);
      return saved > started && saved <= fs::file_time_type::clock::now();
    };
    if (std::ranges::any_of(files, was_saved)) continue;
    for (const fs::directory_entry& old : fs::directory_iterator(entry)) {
      if (old.path().extension() == ".so" && old.path() != result) fs::remove(old.path());
    }
    fs::rename(library.path, result);
    fs::rename(rule.path, entry / "sources.d");
    return result;
  }
  refuse("{} keeps changing while it is compiled", source);
}

}  // namespace

std::string library_stamp() {
  return std::to_string(fs::last_write_time(own_library()).time_since_epoch().count());
}

std::string compile_kernel(const std::string& path) try {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const InputFile must_exist(path);
  const fs::path library = own_library();
  const Words command = compiler_command(library);
  // Relative paths, in the command and in the make rule, start at the working folder.
  const fs::path entry =
      cache_folder() / digest(fmt::format("{}\n{}\n{}\n{}", fs::current_path().string(), path,
                                          fmt::join(command, "\n"), library_stamp()));
  fs::create_directories(entry);
  if (fs::exists(entry / "sources.d")) {
    const fs::path cached =
        entry / library_name(parse_dependencies(read_whole_file(entry / "sources.d")));
    if (fs::exists(cached)) return cached;
  }
  return compile(path, command, entry);
} catch (const fs::filesystem_error& error) {
  refuse("cannot keep the compiled {} at {}: {}; set CUBESIM_CACHE to a folder that can be written",
         path, error.path1().string(), error.code().message());
}

}  // namespace cubesim
