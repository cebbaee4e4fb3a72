data {
  int N;
  vector[N] y;
  vector[N] x;
  array[N] int soil;
  array[N] int seed;
}
transformed data {
  vector[N] z = (x - mean(x)) / sd(x);
}
parameters {
  real mu;
  matrix[2, 2] effect;
  real slope;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 5);
  to_vector(effect) ~ normal(mu, 2);
  slope ~ normal(0, 2.5);
  sigma ~ gamma(2, 0.5);
  for (i in 1:N) y[i] ~ normal(effect[soil[i], seed[i]] + slope * z[i], sigma);
}
