// Keeps one chain of a JAGS model loaded: its nodes' log densities, and JAGS's samplers.
// Usage: server MODEL DATA MODULE_FILE... `graph.py` reads what it prints and sends the commands.
#include <Console.h>
#include <distribution/Distribution.h>
#include <dlfcn.h>
#include <graph/AggNode.h>
#include <graph/StochasticNode.h>
#include <model/BUGSModel.h>
#include <model/NodeArray.h>
#include <sarray/RangeIterator.h>
#include <util/nainf.h>
#include <version.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <unordered_map>

using namespace jags;
using std::cout;
using std::vector;

enum Command { START, TERMS, WATCH, VALUES, BEGIN, DRAW };

struct Cell {
  Node *node;  // null if the model leaves it undefined
  unsigned offset;
  double value() const { return node ? node->value(0)[offset] : NAN; }
};

std::ostream silent(nullptr);
Console console(silent, std::cerr);
BUGSModel *model;
vector<Node *> nodes;  // parents before children
vector<vector<size_t>> parents;
vector<StochasticNode *> stochastic;  // by node, or null
vector<Cell> cells, watched;
vector<double> terms;  // by node
vector<char> moved;

void require(bool done) {
  if (!done) exit(1);
}

bool is_free(size_t at) { return stochastic[at] && !isObserved(stochastic[at]); }

// Each entry is a name, a number of axes and their sizes on one line, then the values as doubles.
std::map<std::string, SArray> read_data(char const *path) {
  std::map<std::string, SArray> data;
  std::ifstream file(path, std::ios::binary);
  std::string name;
  for (size_t axes; file >> name >> axes;) {
    vector<unsigned> shape(axes);
    for (auto &size : shape) file >> size;
    file.ignore();
    SArray array(shape);
    vector<double> values(array.length());
    file.read((char *)values.data(), values.size() * sizeof(double));
    for (auto &value : values) value = std::isnan(value) ? JAGS_NA : value;
    array.setValue(values);
    data.emplace(name, array);
  }
  return data;
}

Cell cell_at(NodeArray *array, vector<int> const &index) {
  Node *node = array->getSubset(SimpleRange(index), *model);
  auto part = dynamic_cast<AggNode *>(node);  // of a vector or a matrix
  return part ? Cell{const_cast<Node *>(part->parents()[0]), part->offsets()[0]} : Cell{node, 0};
}

void describe() {
  vector<NodeArray *> arrays;
  for (auto &name : console.variableNames())
    if (auto array = model->symtab().getVariable(name)) arrays.push_back(array);
  for (auto array : arrays)
    for (RangeIterator index(array->range()); !index.atEnd(); index.nextLeft())
      cells.push_back(cell_at(array, index));
  std::unordered_map<Node const *, size_t> places;
  nodes = model->nodes();
  cout.precision(17);
  cout << jags_version() << ' ' << nodes.size() << ' ' << arrays.size() << '\n';
  for (auto node : nodes) {
    places[node] = parents.size();
    parents.emplace_back();
    for (auto parent : node->parents()) parents.back().push_back(places.at(parent));
    stochastic.push_back(dynamic_cast<StochasticNode *>(node));
    auto drawn = stochastic.back();
    cout << (drawn ? drawn->distribution()->name() : "-") << ' ' << node->isFixed() << ' '
         << node->isDiscreteValued() << ' ' << node->length();
    for (auto parent : parents.back()) cout << ' ' << parent;
    cout << '\n';
  }
  auto cell = cells.begin();
  for (auto array : arrays) {
    cout << array->name();
    for (auto size : array->range().dim(false)) cout << ' ' << size;
    cout << '\n';
    for (unsigned n = array->range().length(); n--; ++cell)
      cout << (cell->node ? long(places.at(cell->node)) : -1) << ' ' << cell->offset << ' ';
    cout << '\n';
  }
  terms.assign(nodes.size(), 0);
  moved.assign(nodes.size(), 0);
}

// Give the free nodes these values, or JAGS's own start where one is NaN, and work out what follows.
void set_point(double const *point, bool afresh) {
  static bool stale = true;
  bool everything = afresh || stale;
  stale = true;
  for (size_t at = 0; at < nodes.size(); ++at) {
    Node *node = nodes[at];
    bool due = everything;
    for (auto parent : parents[at]) due |= moved[parent];
    moved[at] = false;
    if (is_free(at)) {
      auto end = point + node->length();
      bool given = !afresh || std::none_of(point, end, [](double x) { return std::isnan(x); });
      moved[at] = !given || !std::equal(point, end, node->value(0));
      if (given)
        node->setValue(point, node->length(), 0);
      else if (node->checkParentValues(0))
        node->deterministicSample(0);
      point = end;
    } else if (due && !stochastic[at] && !node->isFixed()) {
      node->deterministicSample(0);
      moved[at] = true;
    }
    if (stochastic[at] && (due || moved[at])) terms[at] = NAN;
  }
  stale = false;
}

// The free nodes' values, then their lower and upper bounds where no parameter moves those.
void start(double const *point, double *answer, size_t width) {
  set_point(point, true);
  for (size_t at = 0, size = width / 3; at < nodes.size(); ++at) {
    if (!is_free(at)) continue;
    unsigned length = nodes[at]->length();
    std::copy_n(nodes[at]->value(0), length, answer);
    if (isSupportFixed(stochastic[at])) stochastic[at]->support(answer + size, answer + 2 * size, length, 0);
    answer += length;
  }
}

void log_densities(double const *point, double *answer) {
  set_point(point, false);
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (!stochastic[at]) continue;
    if (std::isnan(terms[at])) terms[at] = stochastic[at]->logDensity(0, PDF_FULL);
    *answer++ = terms[at];
  }
}

void report(double *answer) {
  for (auto &cell : watched) *answer++ = cell.value();
}

// The row is a seed, the length of warm-up, and which variables are wanted.
void begin(double const *row) {
  SArray seed(vector<unsigned>{1});
  seed.setValue(row[0], 0);
  require(console.setRNGname("base::Mersenne-Twister", 1));
  require(console.setParameters({{".RNG.seed", seed}}, 1) && console.initialize());
  require(console.update(row[1]) && console.adaptOff());
  size_t at = 2;
  for (auto &name : console.variableNames())  // JAGS draws a prediction only if it is monitored
    if (model->symtab().getVariable(name) && row[at++])
      require(console.setMonitor(name, Range(), 1 << 30, "trace"));
  vector<vector<std::string>> samplers;
  console.dumpSamplers(samplers);
  for (auto &sampler : samplers) cout << sampler[0] << ' ';
  cout << '\n';
}

void answer(Command command, vector<double> const &row, vector<double> &out) {
  switch (command) {
    case START: return start(row.data(), out.data(), out.size());
    case TERMS: return log_densities(row.data(), out.data());
    case WATCH:
      watched.clear();
      for (auto at : row) watched.push_back(cells[at]);
      return;
    case VALUES: return set_point(row.data(), false), report(out.data());
    case BEGIN: return begin(row.data());
    case DRAW: return require(console.update(row[0])), report(out.data());
  }
}

int main(int count, char **arguments) {
  std::ios::sync_with_stdio(false);
  for (int at = 3; at < count; ++at) {
    std::string path = arguments[at], file = path.substr(path.rfind('/') + 1);
    require(dlopen(path.c_str(), RTLD_NOW) && Console::loadModule(file.substr(0, file.find('.'))));
  }
  auto data = read_data(arguments[2]);
  Console::setRNGSeed(1);  // a data block's random numbers are the same for every chain
  require(console.checkModel(fopen(arguments[1], "r")) && console.compile(data, 1, true));
  model = const_cast<BUGSModel *>(console.model());
  describe();
  for (int head[4]; cout.flush() && std::cin.read((char *)head, sizeof head);) {
    vector<vector<double>> rows(head[1], vector<double>(head[2]));
    for (auto &row : rows) std::cin.read((char *)row.data(), row.size() * sizeof(double));
    for (auto &row : rows) {
      vector<double> out(head[3], NAN);
      try {
        answer(Command(head[0]), row, out);
      } catch (std::exception const &error) {  // such as an index outside its array
        std::cerr << error.what() << '\n';
      }
      for (auto &value : out) value = value == JAGS_NA ? NAN : value;
      cout.write((char *)out.data(), out.size() * sizeof(double));
    }
  }
  cout.flush();
  _Exit(0);
}
