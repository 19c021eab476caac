#include "cluster/curl.hpp"

#include <dlfcn.h>

#include <array>

#include "model/error.hpp"
#include "model/io.hpp"

namespace gpuwhy {
namespace {

void* open_library() {
  if (const std::string path = environment("GPUWHY_CURL"); !path.empty())
    return dlopen(path.c_str(), RTLD_LAZY);
  void* library = dlopen("libcurl.so.4", RTLD_LAZY);
  return library != nullptr ? library : dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
}

struct Api {
  void* library = open_library();

  template <class Function>
  Function* find(const char* name) const {
    return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
  }

  CURL* (*open)() = find<CURL*()>("curl_easy_init");
  void (*close)(CURL*) = find<void(CURL*)>("curl_easy_cleanup");
  CURLcode (*set)(CURL*, CURLoption,
                  ...) = find<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt");
  CURLcode (*get)(CURL*, CURLINFO, ...) = find<CURLcode(CURL*, CURLINFO, ...)>("curl_easy_getinfo");
  CURLcode (*perform)(CURL*) = find<CURLcode(CURL*)>("curl_easy_perform");
  const char* (*describe)(CURLcode) = find<const char*(CURLcode)>("curl_easy_strerror");
  decltype(&curl_slist_append) append = find<decltype(curl_slist_append)>("curl_slist_append");
  void (*free_list)(curl_slist*) = find<void(curl_slist*)>("curl_slist_free_all");
  decltype(&curl_version_info) version = find<decltype(curl_version_info)>("curl_version_info");
};

const Api& api() {
  static const Api functions;
  return functions;
}

struct Transfer {
  std::string_view upload;
  std::string& reply;
  std::size_t most_reply_bytes;
};

std::size_t give(char* into, std::size_t size, std::size_t count, void* state) {
  std::string_view& upload = static_cast<Transfer*>(state)->upload;
  const std::size_t bytes = upload.copy(into, size * count);
  upload.remove_prefix(bytes);
  return bytes;
}

std::size_t take(const char* bytes, std::size_t size, std::size_t count, void* state) {
  const Transfer& transfer = *static_cast<Transfer*>(state);
  if (transfer.reply.size() + size * count > transfer.most_reply_bytes) return 0;
  transfer.reply.append(bytes, size * count);
  return size * count;
}

}  // namespace

bool curl_speaks(std::string_view protocol) {
  if (api().version == nullptr) return false;
  for (const char* const* name = api().version(CURLVERSION_FIRST)->protocols; *name != nullptr;
       ++name) {
    if (protocol == *name) return true;
  }
  return false;
}

Curl::Curl() : handle_(api().open == nullptr ? nullptr : api().open()) {
  if (handle_ == nullptr)
    throw Error("libcurl.so.4 was not found. Install libcurl, or name it in GPUWHY_CURL.");
  set(CURLOPT_CONNECTTIMEOUT, 20);
  // The curl program obeys these, as Python does, but the library does not.
  for (const auto& [option, name] :
       {std::pair{CURLOPT_CAINFO, "SSL_CERT_FILE"}, {CURLOPT_CAPATH, "SSL_CERT_DIR"}}) {
    if (const std::string path = environment(name); !path.empty()) set(option, path);
  }
}

Curl::~Curl() {
  api().close(handle_);
  for (curl_slist* list : lists_) api().free_list(list);
}

void Curl::set(CURLoption option, long value) { api().set(handle_, option, value); }

void Curl::set(CURLoption option, const std::string& value) {
  api().set(handle_, option, value.c_str());
}

void Curl::set_list(CURLoption option, const std::vector<std::string>& values) {
  curl_slist*& list = lists_.emplace_back();
  for (const std::string& value : values) list = api().append(list, value.c_str());
  api().set(handle_, option, list);
}

Curl::Outcome Curl::perform(std::string_view upload, std::size_t most_reply_bytes) {
  Outcome outcome;
  Transfer transfer{upload, outcome.reply, most_reply_bytes};
  std::array<char, CURL_ERROR_SIZE> problem{};
  api().set(handle_, CURLOPT_ERRORBUFFER, problem.data());
  api().set(handle_, CURLOPT_READFUNCTION, give);
  api().set(handle_, CURLOPT_READDATA, &transfer);
  api().set(handle_, CURLOPT_WRITEFUNCTION, take);
  api().set(handle_, CURLOPT_WRITEDATA, &transfer);
  outcome.code = api().perform(handle_);
  api().get(handle_, CURLINFO_RESPONSE_CODE, &outcome.status);
  api().set(handle_, CURLOPT_ERRORBUFFER, nullptr);
  outcome.problem = problem.front() != '\0' ? problem.data() : api().describe(outcome.code);
  return outcome;
}

}  // namespace gpuwhy
