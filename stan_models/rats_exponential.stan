// Rat tumours: a Beta-Binomial model with exponential hyperpriors.
data {
  int<lower=1> N;
  array[N] int<lower=0> y;
  array[N] int<lower=0> n;
}
parameters {
  real<lower=0> alpha;
  real<lower=0> beta;
  vector<lower=0, upper=1>[N] theta;
}
model {
  alpha ~ exponential(0.001);
  beta ~ exponential(0.001);
  theta ~ beta(alpha, beta);
  y ~ binomial(n, theta);
}
