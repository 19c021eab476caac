#pragma once

// Registering benchmarks and their axes.

#include <cxxabi.h>

#include <cstdlib>
#include <deque>
#include <gpuwhy/bench/state.hpp>
#include <typeinfo>

namespace gpuwhy::bench {

/// The values of one type axis.
template <class... T>
struct Types {};

/// A type's name in tables and for -a. Specialise it, or use GPUWHY_BENCH_TYPE_NAME.
template <class T>
std::string type_name() {
  constexpr bool kPlainInteger =
      std::is_integral_v<T> && !std::is_same_v<T, bool> && !std::is_same_v<T, char>;
  if (kPlainInteger || std::is_floating_point_v<T>) {
    return (std::is_floating_point_v<T> ? "F"
            : std::is_signed_v<T>       ? "I"
                                        : "U") +
           std::to_string(8 * sizeof(T));
  }
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : typeid(T).name();
}

/// From `first` to `last`, which is included.
inline std::vector<std::int64_t> range(std::int64_t first, std::int64_t last,
                                       std::int64_t step = 1) {
  std::vector<std::int64_t> values;
  for (std::int64_t value = first; step > 0 && value <= last; value += step)
    values.push_back(value);
  return values;
}

class Benchmark {
 public:
  using Function = std::function<void(State&)>;

  explicit Benchmark(std::string name) : name_(std::move(name)) {}

  Benchmark& set_name(std::string name) {
    name_ = std::move(name);
    return *this;
  }

  Benchmark& add_int64_axis(std::string name, const std::vector<std::int64_t>& values) {
    return add_axis(std::move(name), AxisKind::kInteger, values,
                    [](std::int64_t value) { return std::to_string(value); });
  }
  Benchmark& add_int64_power_of_two_axis(std::string name,
                                         const std::vector<std::int64_t>& exponents) {
    return add_axis(std::move(name), AxisKind::kPowerOfTwo, exponents, internal::power_of_two);
  }
  Benchmark& add_float64_axis(std::string name, const std::vector<double>& values) {
    return add_axis(std::move(name), AxisKind::kFloat, values,
                    [](double value) { return internal::digits(value); });
  }
  Benchmark& add_string_axis(std::string name, const std::vector<std::string>& values) {
    return add_axis(std::move(name), AxisKind::kString, values,
                    [](const std::string& value) { return value; });
  }

  Benchmark& set_type_axes_names(const std::vector<std::string>& names) {
    if (names.size() != type_axes_)
      fault_ = "set_type_axes_names needs one name for each list of types.";
    for (std::size_t i = 0; i < std::min(names.size(), type_axes_); ++i) axes_[i].name = names[i];
    return *this;
  }

  // The rest is for the library.

  const std::string& name() const { return name_; }

  /// Type axes come first.
  const std::vector<Axis>& axes() const { return axes_; }

  /// What is wrong with the registration, which runs before `main` and so cannot throw.
  const std::string& fault() const { return fault_; }

  const Function& function_for(const Row& row) const {
    return functions_.at(
        {row.values.begin(), row.values.begin() + static_cast<std::ptrdiff_t>(type_axes_)});
  }

  void add_function(const std::vector<std::string>& types, Function function) {
    for (; type_axes_ < types.size(); ++type_axes_)
      axes_.push_back(
          {types.size() == 1 ? "T" : "T" + std::to_string(type_axes_), AxisKind::kType, {}});
    for (std::size_t i = 0; i < types.size(); ++i) {
      std::vector<std::string>& values = axes_[i].values;
      if (std::count(values.begin(), values.end(), types[i]) == 0) values.push_back(types[i]);
    }
    if (!functions_.emplace(types, std::move(function)).second)
      fault_ = "Two of its types have one name. Tell them apart with GPUWHY_BENCH_TYPE_NAME.";
  }

 private:
  template <class Value, class ToText>
  Benchmark& add_axis(std::string name, AxisKind kind, const std::vector<Value>& values,
                      ToText to_text) {
    for (const Axis& axis : axes_) {
      if (axis.name == name) fault_ = "It has two axes named " + internal::in_quotes(name) + ".";
    }
    if (values.empty()) fault_ = "Its axis " + internal::in_quotes(name) + " has no values.";
    axes_.push_back({std::move(name), kind, {}});
    try {
      for (const Value& value : values) axes_.back().values.push_back(to_text(value));
    } catch (const UsageError& error) {
      fault_ = error.what();
    }
    return *this;
  }

  std::string name_;
  std::vector<Axis> axes_;
  std::size_t type_axes_ = 0;
  std::map<std::vector<std::string>, Function> functions_;
  std::string fault_;
};

namespace internal {

using Registry = std::deque<Benchmark>;

inline Registry& registry() {
  static Registry benchmarks;
  return benchmarks;
}

/// What a registration at file scope is assigned to.
struct Registered {
  Registered(const Benchmark& /*benchmark*/) {}
};

template <class T>
struct TypeTag {
  using Type = T;
};

template <class Call, class... Chosen>
void add_functions(Benchmark& benchmark, const Call& call, Types<Chosen...> /*chosen*/) {
  benchmark.add_function({type_name<Chosen>()...},
                         [call](State& state) { call(state, TypeTag<Chosen>{}...); });
}

template <class Call, class... Chosen, class... Next, class... Rest>
void add_functions(Benchmark& benchmark, const Call& call, Types<Chosen...> /*chosen*/,
                   Types<Next...> /*next*/, Rest... rest) {
  (add_functions(benchmark, call, Types<Chosen..., Next>{}, rest...), ...);
}

template <class... Lists, class Call>
Benchmark& add_for_types(std::string name, const Call& call) {
  Benchmark& benchmark = registry().emplace_back(std::move(name));
  add_functions(benchmark, call, Types<>{}, Lists{}...);
  return benchmark;
}

}  // namespace internal

/// What GPUWHY_BENCH does, for a name or a function that is known only at run time.
inline Benchmark& add_benchmark(std::string name, const Benchmark::Function& function) {
  return internal::add_for_types<>(std::move(name), function);
}

}  // namespace gpuwhy::bench

#define GPUWHY_BENCH_PASTE(a, b) a##b
#define GPUWHY_BENCH_UNIQUE(number) GPUWHY_BENCH_PASTE(gpuwhy_benchmark_, number)

/// Registers `void function(State&)`. Axes are chained on: `GPUWHY_BENCH(f).add_int64_axis(...);`
#define GPUWHY_BENCH(function)                                                                     \
  [[maybe_unused]] static const ::gpuwhy::bench::internal::Registered GPUWHY_BENCH_UNIQUE(         \
      __COUNTER__) = ::gpuwhy::bench::add_benchmark(#function, [](::gpuwhy::bench::State& state) { \
    function(state);                                                                               \
  })

/// Registers `template <class...> void function(State&)`, with one `Types<...>` for each parameter.
#define GPUWHY_BENCH_TYPES(function, ...)                                                  \
  [[maybe_unused]] static const ::gpuwhy::bench::internal::Registered GPUWHY_BENCH_UNIQUE( \
      __COUNTER__) =                                                                       \
      ::gpuwhy::bench::internal::add_for_types<__VA_ARGS__>(                               \
          #function, [](::gpuwhy::bench::State& state, auto... tags) {                     \
            function<typename decltype(tags)::Type...>(                                    \
                state); /* NOLINT(bugprone-macro-parentheses) */                           \
          })

/// Names a type. Use it outside any namespace, before the benchmark.
#define GPUWHY_BENCH_TYPE_NAME(type, text)              \
  template <>                                           \
  inline std::string gpuwhy::bench::type_name<type>() { \
    return text;                                        \
  }
