data {
  int<lower=1> N;
  array[N] int<lower=0> failures;
  vector<lower=0>[N] hours;
}
parameters {
  real<lower=0> b;
  vector<lower=0>[N] rate;
}
model {
  b ~ exponential(1);
  rate ~ gamma(2, b);
  failures ~ poisson(rate .* hours);
}
