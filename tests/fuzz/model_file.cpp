// sources: csrc/model/Forest.cpp csrc/model/Formula.cpp csrc/model/Guard.cpp csrc/model/Query.cpp csrc/model/Model.cpp csrc/model/ModelFile.cpp csrc/model/Network.cpp csrc/decision/Rule.cpp csrc/model/TokenWindows.cpp csrc/machine/gpu/Profile.cpp csrc/machine/gpu/LaunchSize.cpp llvm
//
// Random bytes never get past the JSON, so each input is tried twice: as a
// file, and as a list of edits to one of two small valid models, or a profile.

#include "model/Model.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

using namespace pydevmap;

namespace {

struct Draft {
  std::string Description, Entries, Data;

  template <typename T>
  void add(const std::string &Name, const std::string &Shape,
           std::vector<T> Values) {
    Entries += ",'" + Name + "':{'dtype':'" + (sizeof(T) == 2 ? "I16" : "F32") +
               "','shape':[" + Shape + "],'data_offsets':[" +
               std::to_string(Data.size()) + ",";
    Data.append(reinterpret_cast<const char *>(Values.data()),
                Values.size() * sizeof(T));
    Entries += std::to_string(Data.size()) + "]}";
  }

  std::string file() const {
    std::string Header =
        "{\"__metadata__\":{\"format\":\"pydevmap\",\"version\":\"1\","
        "\"model\":\"";
    for (char C : Description)
      Header += C == '\'' ? "\\\"" : std::string(1, C);
    Header += "\"}";
    for (char C : Entries + "}")
      Header += C == '\'' ? '"' : C;
    uint64_t Length = Header.size();
    return std::string(reinterpret_cast<const char *>(&Length), sizeof Length) +
           Header + Data;
  }
};

Draft validModel(bool Network) {
  Draft D;
  D.Description =
      "{'name':'m','kind':'device','choices':['cpu','gpu'],'targets':[],"
      "'guard':{'features':['comp'],'unseen':['mem'],'intercept':0,"
      "'odds_slope':1,'distance_slope':-1,'threshold':0.6,'most_distance':9,"
      "'ranges':{'transfer':{'low':9,'high':1e9},'wgsize':{'low':0,'high':99}}}"
      ","
      "'scorer':{'inputs':['a','b','c'],'link':'softmax','postfix':"
      "['transfer log2 9 -','wgsize comp 2 pow min','transfer wgsize / 1 "
      "min'],";
  D.add<float>("guard.centre", "1", {2});
  D.add<float>("guard.spread", "1", {1});
  if (Network) {
    D.Description += "'type':'network','input_layers':1,'head':1,"
                     "'convolution':{'vocabulary':['br'],'length':4}}}";
    D.add<float>("scorer.convolution.table", "2,2,1", {0, 0, 1, -1});
    D.add<float>("scorer.convolution.bias", "1", {1});
    D.add<float>("scorer.input_layers.0.weights", "3,1", {1, -1, 1});
    D.add<float>("scorer.input_layers.0.bias", "1", {1});
    D.add<float>("scorer.head.0.weights", "2,2", {1, 0, 0, 1});
    D.add<float>("scorer.head.0.bias", "2", {1, 0});
  } else {
    D.Description += "'type':'forest','offsets':1}}";
    D.add<int16_t>("scorer.offsets", "2", {0, 2});
    D.add<int16_t>("scorer.nodes", "8", {0, 1, -1, -1, -1, 2, -1, -1});
    D.add<float>("scorer.thresholds", "3", {9, 4, 0.5});
    D.add<float>("scorer.leaves", "5,2", {1, 0, 0, 9, 0, 30, 2, 0, 0, 2});
  }
  return D;
}

std::string validProfile() {
  std::string Side = R"({"units":4,"warp":32,"launch_us":9,"buffer_us":1,
"copy_gb_s":8,"memory_gb_s":99,"cache_gb_s":800,"cache_mib":4,
"float_gflops":99,"double_gflops":0,"step_ns":1,"line_ns":3})";
  return R"({"format":"pydevmap-profile","version":1,"name":"p","card":{},"cpu":)" +
         Side + R"(,"gpu":)" + Side + "}";
}

bool exercise(llvm::StringRef File, const Sizes &Known) {
  auto Loaded = Model::parse(File);
  if (!Loaded) {
    if (llvm::toString(Loaded.takeError()).find('\n') != std::string::npos)
      std::abort();
    return false;
  }
  Facts Kernel{{"br", "ret", "br"}, {{"comp", 3}, {"mem", 0}}, {}};
  Decision V = (*Loaded)->decide(Kernel, Known);
  double Confidence = V.Confidence.value_or(0);
  if (V.Choice.has_value() != V.Rule.empty() ||
      !(Confidence >= 0 && Confidence <= 1) ||
      (!V.Rule.empty() && !V.Rule.back().Bounds.empty()))
    std::abort();
  return true;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Bytes, size_t Size) {
  exercise({reinterpret_cast<const char *>(Bytes), Size}, {});

  FuzzedDataProvider Input(Bytes, Size);
  Draft D = validModel(Input.ConsumeBool());
  bool IsProfile = Input.ConsumeBool();
  if (IsProfile)
    D.Description = validProfile();
  // Rules are slow under the sanitizers, so most inputs know both sizes.
  Sizes Known;
  for (const char *Name : {"transfer", "wgsize"})
    if (uint8_t Value = Input.ConsumeIntegral<uint8_t>(); Value != 'u')
      Known[Name] = Value;
  bool Edited = Input.remaining_bytes();
  while (Input.remaining_bytes()) {
    std::string &Part =
        *Input.PickValueInArray({&D.Description, &D.Entries, &D.Data});
    size_t At = Input.ConsumeIntegralInRange<size_t>(0, Part.size());
    size_t Removed = Input.ConsumeIntegralInRange<size_t>(0, 3);
    size_t Added = Input.ConsumeBool() ? Removed : Removed + 1;
    Part.replace(At, Removed, Input.ConsumeBytesAsString(Added));
  }
  if (!exercise(IsProfile ? D.Description : D.file(), Known) && !Edited)
    std::abort(); // The format has changed and validModel has not.
  return 0;
}
