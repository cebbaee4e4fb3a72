// Rat tumours: a Beta-Binomial model with uniform hyperpriors.
data {
  int<lower=1> N;
  array[N] int<lower=0> y;
  array[N] int<lower=0> n;
}
parameters {
  // The bounds are the priors.
  real<lower=0, upper=1> phi1;
  real<lower=0, upper=1000> phi2;
  vector<lower=0, upper=1>[N] theta;
}
transformed parameters {
  real alpha = phi1 / square(phi2);
  real beta = (1 - phi1) / square(phi2);
}
model {
  theta ~ beta(alpha, beta);
  y ~ binomial(n, theta);
}
