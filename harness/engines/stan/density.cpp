// Evaluates a Stan model at the points that density.py writes to standard input.
#include <stan/model/model_header.hpp>
#include <stan/io/json/json_data.hpp>
#include <cstdio>
#include <fstream>

inline void (*harness_record)(int statement, double term) = nullptr;
stan::model::model_base& new_model(stan::io::var_context&, unsigned int, std::ostream*);

enum Command { COUNT, TERMS, VALUES, GENERATED, UNCONSTRAIN };
using Eigen::VectorXd;

// A statement's terms go in its slots from `first` on. Any beyond those add to the last.
static std::vector<int> first, used;
static VectorXd terms;

static void record(int statement, double term) {
  int slot = std::min(first[statement] + used[statement]++, first[statement + 1] - 1);
  terms[slot] += term;
}

static void print_names(const std::vector<std::string>& names) {
  for (const auto& name : names) std::printf("%s ", name.c_str());
  std::printf("\n");
}

int main(int, char** arguments) try {
  std::ifstream file(arguments[1]);
  stan::json::json_data data(file);
  auto& model = new_model(data, std::stoul(arguments[2]), &std::cerr);
  int statements = std::stoi(arguments[3]);
  std::vector<std::string> free, all;
  model.unconstrained_param_names(free, false, false);
  model.constrained_param_names(all, true, true);
  print_names(free);
  print_names(all);
  std::fflush(stdout);

  auto rng = stan::services::util::create_rng(1, 1);
  harness_record = record;
  for (int at = 0; at <= statements; at++) first.push_back(at);
  for (int header[4]; std::fread(header, sizeof header, 1, stdin); std::fflush(stdout)) {
    auto [command, points, inputs, outputs] = header;
    Eigen::MatrixXd batch(inputs, points);
    if (std::fread(batch.data(), sizeof(double), batch.size(), stdin) != batch.size()) break;
    for (int point = 0; point < points; point++) {
      VectorXd input = batch.col(point), found, output = VectorXd::Constant(outputs, NAN);
      terms = VectorXd::Zero(first.back());
      used.assign(statements, 0);
      try {
        if (command == UNCONSTRAIN) model.unconstrain_array(input, found);
        else if (command >= VALUES) model.write_array(rng, input, found, true, command == GENERATED);
        else model.log_prob_jacobian(input, nullptr);
      } catch (const std::domain_error&) {  // Stan's sampler rejects such a point
        terms.setConstant(-INFINITY);
        if (command == UNCONSTRAIN) found.resize(0);
      } catch (const std::exception& error) {
        std::cerr << error.what() << std::endl;
        terms.setConstant(NAN);
        found.resize(0);
      }
      if (command == TERMS) found = terms;
      if (command == COUNT) {
        for (int at = 0; at < statements; at++) {
          output[at] = std::max({1, used[at], first[at + 1] - first[at]});
        }
        for (int at = 0; at < statements; at++) first[at + 1] = first[at] + output[at];
      }
      output.head(found.size()) = found;
      std::fwrite(output.data(), sizeof(double), outputs, stdout);
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << std::endl;
  return 1;
}
