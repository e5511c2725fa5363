#include "cubesim/tools/runner/user_kernel.h"

#include <dlfcn.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "cubesim/tools/runner/kernel_cache.h"

namespace cubesim {

KernelInfo load_user_kernel(const std::string& path) {
  return load_compiled_kernel(compile_kernel(path), path);
}

KernelInfo load_compiled_kernel(const std::string& library, const std::string& path) {
  static std::mutex mutex;
  // A library registers its kernels only the first time that it is opened, and is never closed.
  static std::map<std::string, std::vector<KernelInfo>> loaded;
  const std::lock_guard lock(mutex);
  if (!loaded.contains(library)) {
    void* handle = nullptr;
    auto kernels =
        kernels_registered_by([&] { handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL); });
    if (handle == nullptr) refuse("cannot load {}: {}", path, dlerror());
    loaded[library] = std::move(kernels);
  }
  const std::vector<KernelInfo>& kernels = loaded[library];
  if (kernels.empty())
    refuse("{} registers no kernel; end it with CUBESIM_KERNEL(Class, \"name\", \"summary\");",
           path);
  const std::string stem = std::filesystem::path(path).stem();
  const auto named =
      kernels.size() == 1 ? kernels.begin() : std::ranges::find(kernels, stem, &KernelInfo::name);
  if (named == kernels.end())
    refuse("{} registers {} kernels; name the one to run '{}', as the file is", path,
           kernels.size(), stem);
  return *named;
}

}  // namespace cubesim
