// COPD deaths: a Poisson-Gamma model of relative risks.
data {
  int<lower=1> N;
  array[N] int<lower=0> Y;
  vector<lower=0>[N] E;
}
parameters {
  real<lower=0> a;
  real<lower=0> b;
  vector<lower=0>[N] theta;
}
model {
  a ~ exponential(1);
  b ~ exponential(1);
  theta ~ gamma(a, b);
  Y ~ poisson(E .* theta);
}
