#include "cli/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "cli/console.hpp"

namespace gpuwhy {
namespace {

// The alternate screen, the cursor, and wrapping at the right edge.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr std::array kEndingSignals = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGPIPE,
                                       SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT,
                                       SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

termios usual_settings{};
volatile std::sig_atomic_t has_settings = 0;
volatile std::sig_atomic_t taken = 0;
volatile std::sig_atomic_t needs_redraw = 0;

void take() {
  // After `bg`, this stops the program until `fg`; only then are the settings the shell's usual.
  tcdrain(STDIN_FILENO);
  if (taken == 0) has_settings = tcgetattr(STDIN_FILENO, &usual_settings) == 0 ? 1 : 0;
  taken = 1;
  needs_redraw = 1;
  termios keys = usual_settings;
  keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  keys.c_cc[VMIN] = 1;
  keys.c_cc[VTIME] = 0;
  if (has_settings != 0) tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  write_all(STDOUT_FILENO, kEnter);
}

void give_back() {
  if (taken == 0) return;
  taken = 0;
  write_all(STDOUT_FILENO, kLeave);
  if (has_settings != 0) tcsetattr(STDIN_FILENO, TCSANOW, &usual_settings);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN && signal != SIGWINCH) return;
  action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(signal, &action, nullptr);
}

void on_ending(int signal) {
  // In the background, touching the terminal would otherwise stop the program instead.
  handle(SIGTTOU, SIG_IGN);
  give_back();
  if (signal == SIGINT) _exit(0);
  handle(signal, SIG_DFL);
  raise(signal);
}

void on_suspend(int signal) {
  const int saved = errno;
  give_back();
  handle(signal, SIG_DFL);
  raise(signal);
  handle(signal, on_suspend);
  take();
  errno = saved;
}

void on_resize(int /*signal*/) { needs_redraw = 1; }

}  // namespace

Screen screen_size() {
  Screen screen{.colour = standard_output().wants_colour()};
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return screen;
  screen.columns = size.ws_col > 0 ? size.ws_col : 80;
  screen.rows = size.ws_row > 0 ? size.ws_row : 24;
  return screen;
}

FullScreen::FullScreen() : reads_keys_(isatty(STDIN_FILENO) != 0) {
  for (const int signal : kEndingSignals) handle(signal, on_ending);
  handle(SIGTSTP, on_suspend);
  handle(SIGWINCH, on_resize);
  take();
}

FullScreen::~FullScreen() {
  handle(SIGTSTP, SIG_DFL);
  give_back();
}

FullScreen::Event FullScreen::wait(double seconds) const {
  pollfd keys{reads_keys_ ? STDIN_FILENO : -1, POLLIN, 0};
  const int milliseconds =
      needs_redraw != 0 ? 0 : static_cast<int>(std::ceil(std::max(seconds, 0.0) * 1e3));
  if (poll(&keys, 1, milliseconds) > 0) {
    std::array<char, 64> bytes{};
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return Event::kQuit;  // The terminal is gone.
    const std::string_view typed(bytes.data(), std::max<ssize_t>(count, 0));
    // An arrow key also begins with Escape, but sends more with it.
    if (typed == "\x1b" ||
        (!typed.starts_with('\x1b') && typed.find_first_of("qQ\x04") != typed.npos))
      return Event::kQuit;
    needs_redraw = 1;
  }
  if (needs_redraw == 0) return Event::kNone;
  needs_redraw = 0;
  return Event::kRedraw;
}

void FullScreen::draw(const std::vector<std::string>& lines) {
  // Each line is cleared just before it is written, in one write, so that nothing flickers.
  std::string text = "\x1b[H";
  for (const std::string& line : lines)
    text += (&line == &lines.front() ? "\x1b[K" : "\r\n\x1b[K") + line;
  if (lines.size() < screen_size().rows) text += "\r\n\x1b[J";
  standard_output().write(text);
}

}  // namespace gpuwhy
