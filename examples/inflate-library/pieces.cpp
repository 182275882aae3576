// Inflates standard input through a buffer of fixed size.
#include <algorithm>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <vector>

#include "libdeflate.h"

namespace {

// How far back a match may reach.
constexpr int64_t window = 32768;

void check(deflate_status status) {
  if (status != DEFLATE_OK) throw std::runtime_error(deflate_last_error());
}

void inflate(const std::vector<uint8_t> &input) {
  deflate_Inflater *made;
  check(deflate_Inflater_new(0, &made));
  std::unique_ptr<deflate_Inflater, decltype(&deflate_Inflater_free)> inflater(made, deflate_Inflater_free);

  std::vector<uint8_t> buffer(4 * window);
  for (int64_t start = 0;; start = window) {
    int64_t reached;
    check(deflate_Inflater_fill(inflater.get(), input.data(), input.size(), buffer.data(), buffer.size(),
                                start, &reached, nullptr));
    std::cout.write(reinterpret_cast<const char *>(buffer.data() + start), reached - start);

    deflate_Opt_Int end;
    check(deflate_Inflater_end(inflater.get(), &end));
    if (end.tag == deflate_Opt_Int_some) return;
    std::copy(buffer.end() - window, buffer.end(), buffer.begin());
  }
}

}  // namespace

int main() {
  try {
    inflate({std::istreambuf_iterator<char>(std::cin), {}});
  } catch (const std::runtime_error &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
