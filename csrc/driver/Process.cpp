//===- Process.cpp - Find and start other programs ------------------------===//

#include "driver/Process.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace pydevmap::driver {

std::string findProgram(const std::string &Name,
                        const std::function<bool(const std::string &)> &Skips) {
  auto Fits = [&](const std::string &Path) {
    return isExecutableFile(Path) && !(Skips && Skips(Path));
  };
  if (contains(Name, "/"))
    return Fits(Name) ? Name : "";
  std::string Folders = environment("PATH");
  if (Folders.empty())
    Folders = "/usr/local/bin:/usr/bin:/bin";
  for (size_t Begin = 0, End; Begin <= Folders.size(); Begin = End + 1) {
    End = std::min(Folders.find(':', Begin), Folders.size());
    std::string Path =
        (End == Begin ? "." : Folders.substr(Begin, End - Begin)) + '/' + Name;
    if (Fits(Path))
      return Path;
  }
  return "";
}

void execute(const std::string &Program, const Words &Command) {
  std::vector<char *> Pointers;
  for (const std::string &Word : Command)
    Pointers.push_back(const_cast<char *>(Word.c_str()));
  Pointers.push_back(nullptr);
  // Unlike execv, this also runs a script that has no #! line.
  execvp(Program.c_str(), Pointers.data());
  throw Failure("cannot run " + Program + ": " + std::strerror(errno));
}

int runAndWait(const std::string &Program, const Words &Command,
               std::string *Output, int Stream) {
  int Pipe[2] = {-1, -1};
  pid_t Child = Output && pipe2(Pipe, O_CLOEXEC) != 0 ? -1 : fork();
  if (Child < 0)
    throw Failure("cannot run " + Program + ": " + std::strerror(errno));
  if (Child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (Output) {
      int Nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
      for (int Each : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        dup2(Each == Stream ? Pipe[1] : Nothing, Each);
    }
    try {
      execute(Program, Command);
    } catch (const Failure &Problem) {
      std::fprintf(stderr, "%s\n", Problem.what());
      _exit(127);
    }
  }
  if (Output) {
    close(Pipe[1]);
    *Output = readAll(Pipe[0]);
    close(Pipe[0]);
  }
  int Status = 0;
  while (waitpid(Child, &Status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(Status) ? WEXITSTATUS(Status) : 128 + WTERMSIG(Status);
}

std::string parentProgram() {
  return realPath("/proc/" + std::to_string(getppid()) + "/exe");
}

} // namespace pydevmap::driver
