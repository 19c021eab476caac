#include "import/decoding.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "model/error.hpp"

// libc's own. On conda-forge <iconv.h> is libiconv's, which would become a dependency.
extern "C" {
void* iconv_open(const char* to, const char* from);
std::size_t iconv(void* converter, char** from, std::size_t* unread, char** into,
                  std::size_t* room);
int iconv_close(void* converter);
}

namespace gpuwhy {
namespace {

constexpr std::uint64_t kMostUnpackedBytes = 64ULL << 30;
// Real logs shrink 5 to 30 times, and those of an idle GPU without times a few hundred.
constexpr std::uint64_t kMostRatio = 200;
constexpr std::uint64_t kRatioCountsFromBytes = 64 << 20;

class Inflater {
 public:
  Inflater(Input& packed, bool& damaged) : packed_(packed), damaged_(damaged) {
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::size_t read(char* into, std::size_t room) {
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = static_cast<uInt>(room);
    while (!ended_ && stream_.avail_out == room) step();
    const std::size_t count = room - stream_.avail_out;
    unpacked_bytes_ += count;
    check_size();
    return count;
  }

 private:
  void step() {
    const std::string_view bytes = packed_.peek(1);
    stream_.next_in = reinterpret_cast<const Bytef*>(std::to_address(bytes.begin()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    packed_.skip(bytes.size() - stream_.avail_in);
    packed_bytes_ += bytes.size() - stream_.avail_in;
    if (status == Z_OK) return;
    // `gzip >> log.gz` adds a member each time.
    const std::string_view rest = packed_.peek(2);
    ended_ = status != Z_STREAM_END || !is_gzip(rest);
    damaged_ = status != Z_STREAM_END || (ended_ && !rest.empty() && rest.front() != '\0');
    inflateReset(&stream_);
  }

  void check_size() const {
    const bool swollen =
        unpacked_bytes_ > kRatioCountsFromBytes && unpacked_bytes_ > kMostRatio * packed_bytes_;
    if (!swollen && unpacked_bytes_ <= kMostUnpackedBytes) return;
    throw InputError(std::string("is over the limit for decompressed size: it unpacks to ") +
                     (swollen ? "over 64 MiB and 200 times its size" : "over 64 GiB") +
                     ". If it is a real log, use: zcat FILE | gpuwhy explain -");
  }

  Input& packed_;
  bool& damaged_;
  z_stream stream_{};
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  bool ended_ = false;
};

}  // namespace

bool is_gzip(std::string_view head) { return head.starts_with("\x1F\x8B"); }

Input gunzipped(Input& packed, bool& damaged) {
  return Input([inflater = std::make_shared<Inflater>(packed, damaged)](
                   char* into, std::size_t room) { return inflater->read(into, room); });
}

bool is_utf16(std::string_view head) {
  return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
}

Input utf16_as_utf8(Input& wide) {
  void* opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw InputError("is UTF-16, which this system's iconv lacks. Save it as UTF-8.");
  }
  return Input([&wide, converter = std::shared_ptr<void>(opened, iconv_close)](char* into,
                                                                               std::size_t room) {
    std::size_t left = room;
    for (auto bytes = wide.peek(4); left == room && bytes.size() >= 2; bytes = wide.peek(4)) {
      auto* from = const_cast<char*>(std::to_address(bytes.begin()));
      std::size_t unread = bytes.size();
      iconv(converter.get(), &from, &unread, &into, &left);
      // No progress means half a surrogate pair.
      wide.skip(unread == bytes.size() ? 2 : bytes.size() - unread);
    }
    return room - left;
  });
}

}  // namespace gpuwhy
