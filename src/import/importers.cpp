#include "import/importers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "import/line_reader.hpp"
#include "model/error.hpp"
#include "store/reader.hpp"

namespace gpuwhy {
namespace {

const Importer kRecordingImporter = {store::is_recording,
                                     [](Input& input, const ImportOptions&, RecordingSink& sink) {
                                       store::read_recording(input, sink);
                                     }};

const std::array kImporters = {&kRecordingImporter, &kDmonImporter, &kSmiCsvImporter};

}  // namespace

void import_input(Input& input, const ImportOptions& options, RecordingSink& sink) {
  const std::string_view head = input.peek(kHeadBytes).substr(0, kHeadBytes);
  for (const Importer* importer : kImporters) {
    if (importer->recognises(head)) {
      importer->read(input, options, sink);
      return;
    }
  }
  if (head.starts_with("\x1F\x8B"))
    throw InputError("is compressed. Use: zcat FILE | gpuwhy explain -");
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw InputError("is UTF-16. Use: iconv -f utf-16 -t utf-8 FILE | gpuwhy explain -");
  }
  if (!LineReader(input).next()) throw InputError("is empty, so there are no samples to explain.");
  throw InputError(
      "has no header that gpuwhy knows. It reads its own recordings, and the output of "
      "`nvidia-smi --query-gpu=... --format=csv` and `nvidia-smi dmon` with their header lines.");
}

void import_file(const std::string& path, const ImportOptions& options, RecordingSink& sink) {
  const bool piped = path == "-";
  try {
    const Fd file(piped ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw InputError("cannot be opened: " + system_error_text());
    Input input(file.get());
    import_input(input, options, sink);
  } catch (const InputError& error) {
    throw Error(fmt::format("{} {}", piped ? "standard input" : path, error.what()));
  }
}

}  // namespace gpuwhy
