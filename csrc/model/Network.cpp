//===- Network.cpp - A token CNN and dense layers -------------------------===//
//
//   tokens -> convolution, max pooling, ReLU -+
//                                             +-> head layers -> scores
//   inputs -> input layers, each with ReLU ---+
//
// Batch normalisation and the Siamese network's centroids are linear, so the
// exporter folds them into the head.
//
//===----------------------------------------------------------------------===//

#include "model/ModelFile.h"
#include "model/Scorer.h"
#include "model/TokenWindows.h"

#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr size_t MostLayers = 16, MostTokens = 1 << 16, MostTaps = 256;

struct Layer {
  /// Indexed by input, then output.
  std::vector<float> Weights;
  std::vector<float> Bias;

  /// Adds the response to \p Values, which are the inputs from \p First on.
  void accumulate(ArrayRef<float> Values, size_t First,
                  std::vector<float> &Sums) const {
    const float *Row = Weights.data() + First * Sums.size();
    for (float Value : Values) {
      if (Value != 0) // After a ReLU, half of them are.
        for (size_t I = 0; I < Sums.size(); ++I)
          Sums[I] += Value * Row[I];
      Row += Sums.size();
    }
  }
};

void rectify(std::vector<float> &Values) {
  for (float &Value : Values)
    Value = std::max(Value, 0.0f);
}

struct Network final : Scorer {
  bool readsTokens() const override { return !FilterBias.empty(); }
  std::unique_ptr<KernelScorer>
  specialise(const Facts &Kernel, ArrayRef<float>,
             const std::vector<bool> &) const override;
  std::vector<float> pool(const Facts &Kernel) const;

  StringMap<uint32_t> Vocabulary;
  size_t Width = 0, Length = 0;
  std::vector<float> Table, FilterBias;
  std::vector<Layer> InputLayers, Head;
};

class PooledNetwork final : public KernelScorer {
public:
  PooledNetwork(const Network &Net, const Facts &Kernel)
      : Net(Net), CodeSums(Net.Head.front().Bias) {
    if (Net.readsTokens())
      Net.Head.front().accumulate(Net.pool(Kernel), 0, CodeSums);
  }

  void score(ArrayRef<float> Inputs, MutableArrayRef<double> Scores) override {
    Values.assign(Inputs.begin(), Inputs.end());
    for (const Layer &Next : Net.InputLayers) {
      advance(Next, Next.Bias, 0);
      rectify(Values);
    }
    advance(Net.Head.front(), CodeSums, Net.FilterBias.size());
    for (const Layer &Next : drop_begin(Net.Head)) {
      rectify(Values);
      advance(Next, Next.Bias, 0);
    }
    std::copy(Values.begin(), Values.end(), Scores.begin());
  }

private:
  void advance(const Layer &Next, const std::vector<float> &Start,
               size_t First) {
    Sums = Start;
    Next.accumulate(Values, First, Sums);
    Values.swap(Sums);
  }

  const Network &Net;
  /// The first head layer's bias plus its response to the tokens.
  std::vector<float> CodeSums;
  std::vector<float> Values, Sums;
};

std::vector<float> Network::pool(const Facts &Kernel) const {
  // A token that training never saw looks up as 0, which is padding.
  std::vector<uint32_t> Numbers;
  for (const std::string &Token : ArrayRef(Kernel.Tokens).take_front(Length))
    Numbers.push_back(Vocabulary.lookup(Token));
  std::vector<float> Maxima(FilterBias.size());
  std::vector<uint32_t> Winners(Maxima.size());
  TokenWindows(Numbers, Width, Length)
      .pool(Table.data(), Maxima.size(), Maxima.data(), Winners.data());
  for (size_t F = 0; F < Maxima.size(); ++F)
    Maxima[F] += FilterBias[F];
  rectify(Maxima);
  return Maxima;
}

std::unique_ptr<KernelScorer>
Network::specialise(const Facts &Kernel, ArrayRef<float>,
                    const std::vector<bool> &) const {
  return std::make_unique<PooledNetwork>(*this, Kernel);
}

void readConvolution(const Section &Spec, Network &Net) {
  std::vector<std::string> Tokens = Spec.texts("vocabulary");
  for (size_t I = 0; I < Tokens.size(); ++I)
    Net.Vocabulary[Tokens[I]] = I + 1;
  Net.Length = Spec.count("length", MostTokens);
  Net.FilterBias = Spec.floats("bias", {Section::Any}).Data;
  Tensor<float> Table = Spec.floats(
      "table", {Tokens.size() + 1, Section::Any, Net.FilterBias.size()});
  Net.Width = Table.Shape[1];
  Net.Table = std::move(Table.Data);
  Spec.require(!Net.Table.empty() &&
                   Net.Width <= std::min(Net.Length, MostTaps),
               "the convolution is empty or too wide");
}

/// \p Width goes from that of the first layer's input to the last's output.
std::vector<Layer> readLayers(const Section &Spec, StringRef Name,
                              size_t &Width) {
  std::vector<Layer> Layers(Spec.count(Name, MostLayers));
  for (size_t I = 0; I < Layers.size(); ++I) {
    Layer &Next = Layers[I];
    std::string Prefix = (Name + "." + Twine(I)).str();
    Next.Bias = Spec.floats(Prefix + ".bias", {Section::Any}).Data;
    Next.Weights =
        Spec.floats(Prefix + ".weights", {Width, Next.Bias.size()}).Data;
    Width = Next.Bias.size();
  }
  return Layers;
}

} // namespace

std::unique_ptr<Scorer> readNetwork(const Section &Spec, size_t NumInputs,
                                    size_t NumChoices) {
  auto Net = std::make_unique<Network>();
  if (Spec.has("convolution"))
    readConvolution(Spec.section("convolution"), *Net);
  size_t Width = NumInputs;
  Net->InputLayers = readLayers(Spec, "input_layers", Width);
  Width += Net->FilterBias.size();
  Net->Head = readLayers(Spec, "head", Width);
  Spec.require(!Net->Head.empty() && Width == NumChoices,
               "the network does not end in a score for each choice");
  return Net;
}

} // namespace pydevmap
