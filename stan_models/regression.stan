// Lung cancer deaths: Poisson regression with an offset.
data {
  int<lower=1> N;
  array[N] int<lower=0> Y;
  vector<lower=0>[N] E;
  vector[N] X1;
  vector[N] X2;
}
transformed data {
  vector[N] log_E = log(E);
}
parameters {
  real beta0;
  real beta1;
  real beta2;
}
model {
  beta0 ~ normal(0, 100);
  beta1 ~ normal(0, 100);
  beta2 ~ normal(0, 100);
  Y ~ poisson_log(log_E + beta0 + beta1 * X1 + beta2 * X2);
}
generated quantities {
  real base = exp(beta0);
  real RR = exp(beta1);
}
