//===- Arguments.cpp - The -fdevmap flags among a compiler's arguments ----===//

#include "driver/Arguments.h"

#include "driver/ResponseFile.h"

#include <algorithm>
#include <charconv>

namespace pydevmap::driver {
namespace {

bool isOneOf(std::string_view Word,
             std::initializer_list<std::string_view> List) {
  return std::find(List.begin(), List.end(), Word) != List.end();
}

/// Options whose next argument may look like a flag without being one.
bool takesValue(const std::string &Argument) {
  return startsWith(Argument, "-Xarch_") ||
         startsWith(Argument, "-Xopenmp-target") ||
         isOneOf(Argument,
                 {"-o", "-D", "-U", "-I", "-L", "-MF", "-MT", "-MQ", "-include",
                  "-x", "-isystem", "-iquote", "-mllvm", "-Xclang", "-Xlinker",
                  "-Xassembler", "-Xpreprocessor"});
}

/// OpenMP, OpenCL, compiled input, or more arguments that we cannot see.
bool suggestsKernels(std::string_view Word) {
  for (const char *Language : {"cl", "clcpp", "ll", "bc", "ir", "pcm", "ast"})
    if (endsWith(Word, Language))
      return true;
  return contains(Word, "-fopenmp") || startsWith(Word, "-cl-") ||
         startsWith(Word, "@") || startsWith(Word, "--config");
}

bool hasExtension(std::string_view Path,
                  std::initializer_list<std::string_view> List) {
  size_t Dot = Path.rfind('.');
  return Dot != std::string_view::npos && isOneOf(Path.substr(Dot + 1), List);
}

bool isModuleSource(const std::string &Word, const std::string &Language) {
  return hasExtension(Word, {"cppm", "ccm", "cxxm", "c++m"}) ||
         (Language == "c++-module" &&
          hasExtension(Word, {"cpp", "cc", "cxx", "c++", "C", "ixx", "mpp"}));
}

bool isGpuSource(const std::string &Word, const std::string &Language) {
  return hasExtension(Word, {"cu", "cui", "hip", "hipi"}) ||
         startsWith(Language, "cu") || startsWith(Language, "hip");
}

bool isWholeNumber(const std::string &Text, uint64_t Least = 0) {
  uint64_t Number;
  const char *End = Text.data() + Text.size();
  auto Parsed = std::from_chars(Text.data(), End, Number);
  return Parsed.ec == std::errc() && Parsed.ptr == End && Number >= Least;
}

} // namespace

bool isFortranSource(std::string_view Path) {
  return hasExtension(Path,
                      {"f", "for", "fpp", "f90", "f95", "f03", "f08", "f18",
                       "F", "FOR", "FPP", "F90", "F95", "F03", "F08", "F18"});
}

bool Options::read(const std::string &Argument) {
  if (!startsWith(Argument, "-fdevmap"))
    return false;
  Explicit = true;
  size_t Equals = Argument.find('=');
  std::string Name = Argument.substr(0, Equals);
  std::string Value =
      Equals == std::string::npos ? "" : Argument.substr(Equals + 1);
  auto Require = [&](bool Valid, const char *Expected) {
    if (!Valid)
      throw Failure("invalid value '" + Value + "' in '" + Argument +
                    "'; expected " + Name + "=" + Expected);
    return Value;
  };

  if (Name == "-fdevmap") {
    Mode = Require(isOneOf(Value, {"annotate", "apply", "measure", "off"}),
                   "annotate, apply, measure or off");
  } else if (Name == "-fdevmap-model") {
    Require(!Value.empty(), "NAME or FILE");
    if (!std::count(Models.begin(), Models.end(), Value))
      Models.push_back(Value);
  } else if (Name == "-fdevmap-harmless") {
    Harmless.push_back(Require(!Value.empty(), "NAME[,NAME...]"));
  } else if (Name == "-fdevmap-transfer") {
    Transfer = Require(isWholeNumber(Value), "BYTES, a whole number");
  } else if (Name == "-fdevmap-wgsize") {
    WorkGroupSize = Require(isWholeNumber(Value), "N, a whole number");
  } else if (Name == "-fdevmap-items") {
    Items = Require(isWholeNumber(Value, 1), "N, a whole number from 1 up");
  } else if (Name == "-fdevmap-launches") {
    Launches = Require(isWholeNumber(Value, 1), "N, a whole number from 1 up");
  } else if (Name == "-fdevmap-decisions") {
    Decisions = Require(!Value.empty(), "FILE");
  } else if (Argument == "-fdevmap-print-plan") {
    PrintPlan = true;
  } else {
    throw Failure("unknown argument '" + Argument +
                  "'; the flags are -fdevmap=, -fdevmap-model=, "
                  "-fdevmap-transfer=, -fdevmap-wgsize=, -fdevmap-items=, "
                  "-fdevmap-launches=, -fdevmap-harmless= and "
                  "-fdevmap-decisions=");
  }
  return true;
}

std::vector<std::pair<std::string, std::string>> Options::forPlugin() const {
  std::vector<std::pair<std::string, std::string>> All = {{"mode", Mode}};
  for (const std::string &Model : Models)
    All.emplace_back("model", Model);
  for (const std::string &Names : Harmless)
    All.emplace_back("harmless", Names);
  All.insert(All.end(), {{"transfer", Transfer},
                         {"wgsize", WorkGroupSize},
                         {"items", Items},
                         {"launches", Launches},
                         {"decisions", Decisions}});
  return All;
}

void Options::readEnvironment(const char *Variable) {
  for (const std::string &Word : splitWords(environment(Variable))) {
    if (startsWith(Word, "-Rpass"))
      Remarks.push_back(Word);
    else if (!read(Word))
      throw Failure("unknown argument '" + Word + "' in " + Variable +
                    ", which takes -fdevmap flags and "
                    "-Rpass=pydevmap");
  }
}

std::string Arguments::mapPrefix(const std::string &Path) const {
  for (auto Map = PrefixMaps.rbegin(); Map != PrefixMaps.rend(); ++Map) {
    size_t Equals = Map->find('=');
    if (Equals != std::string::npos && startsWith(Path, Map->substr(0, Equals)))
      return Map->substr(Equals + 1) + Path.substr(Equals);
  }
  return Path;
}

Arguments readArguments(const Words &Given, Options &Own) {
  Arguments Result;
  Result.OtherDriver = !Given.empty() && (startsWith(Given.front(), "-cc1") ||
                                          Given.front() == "-fc1");
  bool Expands =
      !std::count(Given.begin(), Given.end(), "--rsp-quoting=windows");
  bool OptionsEnded = false;
  std::string AwaitsValue, Language;

  auto IsForCompiler = [&](const std::string &Word) {
    Result.MayHoldKernels |= suggestsKernels(Word);
    if (AwaitsValue.empty() && !startsWith(Word, "-") &&
        isModuleSource(Word, Language))
      Result.ModuleSources.push_back(Word);
    if (AwaitsValue.empty() && (Word == "-" || !startsWith(Word, "-"))) {
      Result.HasFortranSource |=
          isFortranSource(Word) || startsWith(Language, "f95");
      Result.HasGpuSource |= isGpuSource(Word, Language);
      Result.MayHoldKernels |= Result.HasGpuSource;
    }
    Result.Gpu.read(Word, AwaitsValue);
    if (OptionsEnded)
      return true;
    if (!AwaitsValue.empty()) {
      if (AwaitsValue == "-o")
        Result.Output = Word;
      else if (AwaitsValue == "-x")
        Language = Word;
      else if (AwaitsValue == "-Xlinker")
        Result.ForLinker.push_back(Word);
      AwaitsValue.clear();
      return true;
    }
    if (takesValue(Word))
      AwaitsValue = Word;
    else if (startsWith(Word, "-o") && !startsWith(Word, "-obj"))
      Result.Output = Word.substr(2);
    else if (startsWith(Word, "-x"))
      Language = Word.substr(2);
    else if (isOneOf(Word.substr(0, Word.find('=')),
                     {"-ffile-prefix-map", "-fdebug-prefix-map",
                      "-fmacro-prefix-map"}))
      Result.PrefixMaps.push_back(Word.substr(Word.find('=') + 1));
    OptionsEnded = Word == "--";
    Result.OnlyPreprocesses |= Word == "-E";
    Result.IsOnlyForDevice |=
        isOneOf(Word, {"--cuda-device-only", "--offload-device-only"});
    Result.WritesDependencies |=
        isOneOf(Word, {"-MD", "-MMD"}) || startsWith(Word, "-Wp,-M");
    Result.MayLink &= !isOneOf(Word, {"-c", "-S", "-E", "-M", "-MM", "-###",
                                      "-fsyntax-only", "--precompile"});
    if (startsWith(Word, "-Wl,"))
      for (size_t Comma = Word.find(','); Comma != std::string::npos;) {
        size_t Start = Comma + 1;
        Comma = Word.find(',', Start);
        Result.ForLinker.push_back(Word.substr(Start, Comma - Start));
      }
    Result.OtherDriver |= isOneOf(
        Word, {"--driver-mode=cl", "--driver-mode=dxc", "--driver-mode=flang"});
    Result.LoadsPlugin |=
        startsWith(Word, "-fpass-plugin=") && contains(Word, "pydevmap-llvm");
    return !Own.read(Word);
  };

  for (const std::string &Argument : Given) {
    Expansion Expanded =
        Expands ? expandResponseFile(Argument) : Expansion{{Argument}};
    Words Kept;
    for (const std::string &Word : Expanded.Arguments)
      if (IsForCompiler(Word))
        Kept.push_back(Word);
    if (Kept.size() == Expanded.Arguments.size() && !Expanded.Consumed)
      Kept = {Argument};
    append(Result.Forwarded, Kept);
  }
  return Result;
}

} // namespace pydevmap::driver
