#include "analysis/analyzer.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "store/reader.hpp"

namespace gpuwhy {

/// The bytes of data/demo.gpuwhy.
std::string_view embedded_demo_recording();

int demo_main(const Arguments& arguments) {
  Options options("demo", "",
                  "Explains a real recording that is built in: a PyTorch program that runs several "
                  "kinds of work in turn. Needs no GPU.");
  bool as_json = false;
  options.flag("--json", as_json, "Write the report as JSON");
  options.parse(arguments);

  Input input(-1, embedded_demo_recording());
  Analyzer analyzer;
  store::read_recording(input, analyzer);
  print_report(analyzer.finish(), as_json);
  return 0;
}

}  // namespace gpuwhy
