#include "modules.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "memory.hpp"
#include "rasm/code_object/bundle.hpp"

namespace rasm::hip {
namespace {

using ByteView = std::span<const std::byte>;

template <class Record>
Record record_at(const std::byte* bytes) {
  Record record;
  std::memcpy(&record, bytes, sizeof record);
  return record;
}

/// HIP passes an image without its size. An ELF file's headers give it, and a bundle's reader
/// takes only what it needs.
ByteView image_at(const void* start) {
  const auto* bytes = static_cast<const std::byte*>(start);
  if (std::strncmp(static_cast<const char*>(start), ELFMAG, SELFMAG) != 0)
    return {bytes, Bundle::largest};
  const auto header = record_at<Elf64_Ehdr>(bytes);
  u64 size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  for (u32 index = 0; header.e_machine == EM_AMDGPU && index < header.e_shnum; ++index) {
    const auto section = record_at<Elf64_Shdr>(bytes + header.e_shoff + index * sizeof(Elf64_Shdr));
    if (section.sh_type != SHT_NOBITS) size = std::max(size, section.sh_offset + section.sh_size);
  }
  return {bytes, size};
}

CodeObject code_for(const Target& target, ByteView image, const std::string& name) {
  const Bundle bundle =
      is_bundle(image) ? read_bundle(image) : Bundle{.entries = {bundle_entry(image)}};
  if (const BundleEntry* entry = bundle.best_for(target))
    return CodeObject(Bytes(entry->bytes.begin(), entry->bytes.end()));
  std::vector<std::string_view> ids(bundle.entries.size());
  std::ranges::transform(bundle.entries, ids.begin(), [](const BundleEntry& entry) {
    return std::string_view(entry.target_id);
  });
  warn_once(fmt::format("{} has no code for {}; it has {}", name, target.id(),
                        ids.empty() ? "none at all" : fmt::to_string(fmt::join(ids, ", "))));
  throw Failure{hipErrorNoBinaryForGpu};
}

struct Functions : Handles<hipFunction_t, const Function> {};

/// A code object on a device, with a handle for each of its kernels that has been asked for.
class Loaded : public std::enable_shared_from_this<Loaded> {
 public:
  static std::shared_ptr<Loaded> from(ByteView image, const std::string& name, Device& device) try {
    auto loaded = std::make_shared<Loaded>(code_for(device.target, image, name), name, device);
    const Allocation bytes = *device.memory.snapshot()->find(loaded->module.base());
    the<Memory>().add(
        {.bytes = bytes, .kind = Block::Kind::module, .device = &device, .storage = loaded});
    return loaded;
  } catch (const Error& error) {
    warn_once(fmt::format("cannot load {}: {}", name, error.what()));
    throw Failure{hipErrorInvalidImage};
  }

  Loaded(CodeObject code, const std::string& name, Device& owner)
      : device(&owner), module(owner.memory, std::move(code), name) {
    for (const Kernel& kernel : module.code().kernels()) {
      const bool calls_host =
          kernel.metadata &&
          std::ranges::count(kernel.metadata->arguments, "hidden_hostcall_buffer",
                             &KernelArgument::value_kind) != 0;
      kernels_[kernel.name].function = {&module, &kernel, device, calls_host};
    }
  }

  /// Queued work keeps it until that is done.
  void unload() const {
    the<Functions>().remove_if(
        [&](const Function& function) { return function.module == &module; });
    the<Memory>().release(module.base());
  }

  hipFunction_t function(std::string_view name, hipError_t missing) {
    const auto found = kernels_.find(name);
    require(found != kernels_.end(), missing);
    auto& [function, handle] = found->second;
    const std::scoped_lock lock(mutex_);
    if (handle == nullptr) handle = the<Functions>().add({shared_from_this(), &function});
    return handle;
  }

  Allocation variable(std::string_view name, hipError_t missing) const {
    const std::optional<Allocation> found = module.variable(name);
    require(found.has_value(), missing);
    return *found;
  }

  Device* device;
  Module module;

 private:
  struct Entry {
    Function function;
    hipFunction_t handle = nullptr;
  };

  std::mutex mutex_;
  std::unordered_map<std::string_view, Entry> kernels_;
};

struct Modules : Handles<hipModule_t, Loaded> {};

/// The kernels of one source file, loaded on each device at first use.
struct FatBinary {
  const void* image = nullptr;
  std::vector<std::pair<std::string, u64>> managed_variables;
  std::map<Device*, std::shared_ptr<Loaded>> loaded;

  Loaded& on(Device& device) {
    if (const auto found = loaded.find(&device); found != loaded.end()) return *found->second;
    Dl_info file{};
    const std::string name = ::dladdr(image, &file) != 0
                                 ? std::filesystem::path(file.dli_fname).filename().string()
                                 : "a fat binary";
    Loaded& code = *(loaded[&device] = Loaded::from(image_at(image), name, device));
    // Kernels reach a managed variable through a pointer of the same name.
    for (const auto& [symbol, address] : managed_variables) {
      const std::optional<Allocation> slot = code.module.variable(symbol);
      if (slot && slot->size == sizeof address) std::memcpy(slot->host, &address, sizeof address);
    }
    return code;
  }
};

struct Registered {
  struct Name {
    FatBinary* binary;
    std::string text;
  };

  std::mutex mutex;
  std::unordered_map<void*, std::unique_ptr<FatBinary>> binaries;
  /// Several source files may define one template's kernel or one inline variable.
  std::multimap<const void*, Name> names;

  const Name* find(const void* host) const {
    const auto found = names.lower_bound(host);
    return found != names.end() && found->first == host ? &found->second : nullptr;
  }
};

void register_name(void* binary, const void* host, const char* name) {
  Registered& registered = the<Registered>();
  const std::scoped_lock lock(registered.mutex);
  registered.names.insert({host, {static_cast<FatBinary*>(binary), name}});
}

hipFunction_t handle_of(const void* stub, Device& device) {
  Registered& registered = the<Registered>();
  const std::scoped_lock lock(registered.mutex);
  const Registered::Name* name = registered.find(stub);
  require(name != nullptr, hipErrorInvalidDeviceFunction);
  return name->binary->on(device).function(name->text, hipErrorInvalidDeviceFunction);
}

hipError_t load(hipModule_t* module, ByteView image, const std::string& name) {
  return call([&] {
    require(module != nullptr);
    *module = the<Modules>().add(Loaded::from(image, name, current_device()));
  });
}

/// `__hip_fatbin_wrapper`
struct Wrapper {
  u32 magic;
  u32 version;
  const void* image;
};

}  // namespace

FunctionPointer function_at(hipFunction_t handle) { return the<Functions>().at(handle); }

FunctionPointer function_of(const void* stub, Device& device) {
  return function_at(handle_of(stub, device));
}

Allocation variable_of(const void* symbol, Device& device) {
  Registered& registered = the<Registered>();
  const std::scoped_lock lock(registered.mutex);
  if (const Registered::Name* name = registered.find(symbol))
    return name->binary->on(device).variable(name->text, hipErrorInvalidSymbol);
  const Memory::Found block = the<Memory>().find(symbol);
  require(block && block->kind == Block::Kind::managed && block->bytes.host == symbol,
          hipErrorInvalidSymbol);
  return block->bytes;
}

void unload_modules(Device& device) {
  the<Modules>().remove_if([&](const Loaded& code) {
    if (code.device == &device) code.unload();
    return code.device == &device;
  });
  const std::scoped_lock lock(the<Registered>().mutex);
  for (const auto& [handle, binary] : the<Registered>().binaries)
    if (const auto node = binary->loaded.extract(&device)) node.mapped()->unload();
}

extern "C" {

void* __hipRegisterFatBinary(const void* wrapper) {
  auto binary = std::make_unique<FatBinary>();
  binary->image = static_cast<const Wrapper*>(wrapper)->image;
  void* handle = binary.get();
  const std::scoped_lock lock(the<Registered>().mutex);
  the<Registered>().binaries[handle] = std::move(binary);
  return handle;
}

void __hipUnregisterFatBinary(void* handle) {
  Registered& registered = the<Registered>();
  const std::scoped_lock lock(registered.mutex);
  const auto node = registered.binaries.extract(handle);
  if (!node) return;
  std::erase_if(registered.names, [&](const auto& entry) { return entry.second.binary == handle; });
  for (const auto& [device, code] : node.mapped()->loaded) code->unload();
}

// The parameters that follow these are of no use here.
void __hipRegisterFunction(void* binary, const void* stub, const char* /*stub_name*/,
                           const char* name) {
  register_name(binary, stub, name);
}

void __hipRegisterVar(void* binary, const void* symbol, const char* name) {
  register_name(binary, symbol, name);
}

void __hipRegisterManagedVar(void* binary, void** pointer, const void* initial, const char* name,
                             size_t size) {
  if (hipMallocManaged(pointer, size) != hipSuccess) return;
  std::memcpy(*pointer, initial, size);
  const std::scoped_lock lock(the<Registered>().mutex);
  static_cast<FatBinary*>(binary)->managed_variables.emplace_back(name, address_of(*pointer));
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return call([&] { given(pointer) = pointer_to(variable_of(symbol, current_device()).address); });
}

hipError_t hipGetSymbolSize(size_t* size, const void* symbol) {
  return call([&] { given(size) = variable_of(symbol, current_device()).size; });
}

hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* stub) {
  return call([&] { given(function) = handle_of(stub, current_device()); });
}

const char* hipKernelNameRef(hipFunction_t function) {
  const char* name = nullptr;
  std::ignore = call([&] { name = function_at(function)->kernel->name.c_str(); });
  return name;
}

const char* hipKernelNameRefByPtr(const void* stub, hipStream_t /*stream*/) {
  const std::scoped_lock lock(the<Registered>().mutex);
  const Registered::Name* name = the<Registered>().find(stub);
  return name != nullptr ? name->text.c_str() : nullptr;
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return call([&] {
    require(path != nullptr);
    try {
      return load(module, as_bytes(read_file(path)), path);
    } catch (const Error&) {
      return hipErrorFileNotFound;
    }
  });
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  if (image == nullptr) return record(hipErrorInvalidValue);
  return load(module, image_at(image), "a module");
}

hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned /*option_count*/,
                               hipJitOption* /*options*/, void** /*values*/) {
  return hipModuleLoadData(module, image);
}

hipError_t hipModuleUnload(hipModule_t module) {
  return call([&] { the<Modules>().take(module)->unload(); });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return call([&] {
    require(function != nullptr && given(name) != '\0');
    *function = the<Modules>().at(module)->function(name, hipErrorNotFound);
  });
}

hipError_t hipModuleGetGlobal(void** pointer, size_t* size, hipModule_t module, const char* name) {
  return call([&] {
    require((pointer != nullptr || size != nullptr) && given(name) != '\0');
    const Allocation variable = the<Modules>().at(module)->variable(name, hipErrorNotFound);
    if (pointer != nullptr) *pointer = pointer_to(variable.address);
    if (size != nullptr) *size = variable.size;
  });
}

}  // extern "C"

}  // namespace rasm::hip
