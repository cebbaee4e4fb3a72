// Lets the density program see what each statement adds to the target. Sampling is unaffected.
inline void (*harness_record)(int statement, double term) = nullptr;

template <typename Accumulator, typename Term>
inline void harness_add(Accumulator& target, int statement, const Term& term) {
  if constexpr (std::is_same_v<Accumulator, stan::math::accumulator<double>>) {
    if (harness_record) {
      Accumulator alone;
      alone.add(term);
      harness_record(statement, alone.sum());
    }
  }
  target.add(term);
}
